#[toolcast::mcp_tool]
async fn act() {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
