/// Does it.
#[toolcast::mcp_tool(remote_only, in_page_only)] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
