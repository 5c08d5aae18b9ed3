#[toolcast::mcp_tool(description = "  ")] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
