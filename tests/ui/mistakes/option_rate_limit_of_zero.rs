/// Does it.
#[toolcast::mcp_tool(rate_limit(calls = 0, seconds = 60))] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
