fn is_admin(_id: &str) -> bool {
    true
}

/// Does it.
#[toolcast::mcp_tool(guard = is_admin)] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
