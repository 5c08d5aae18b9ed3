/// Does it.
#[toolcast::mcp_tool(readonly)] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
