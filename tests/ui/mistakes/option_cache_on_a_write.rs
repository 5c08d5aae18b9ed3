/// Does it.
#[toolcast::mcp_tool(cache = 60)] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
