/// Does it.
#[toolcast::mcp_tool(name = "admin.list")] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
