/// Does it.
#[toolcast::mcp_tool(scopes("read write"))] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
