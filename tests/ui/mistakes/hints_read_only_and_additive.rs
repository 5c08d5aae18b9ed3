/// Does it.
#[toolcast::mcp_tool(read_only, additive)] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
