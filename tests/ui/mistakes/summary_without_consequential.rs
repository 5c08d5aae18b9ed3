/// Does it.
#[toolcast::mcp_tool(summary = String::new)] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
