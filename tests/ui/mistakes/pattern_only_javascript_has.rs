/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(pattern = "a(?=b)")] _code: String) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
