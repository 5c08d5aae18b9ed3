/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(pattern = "(?i)abc")] _code: String) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
