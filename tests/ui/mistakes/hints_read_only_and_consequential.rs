/// Does it.
#[toolcast::mcp_tool(read_only, consequential)] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
