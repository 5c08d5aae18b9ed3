/// Does it.
#[toolcast::mcp_tool(annotations(read_only_hint = true))] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
