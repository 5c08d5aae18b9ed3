/// Does it.
#[toolcast::mcp_tool(deadline = 0)] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
