/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(range(max = 3))] _word: String) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
