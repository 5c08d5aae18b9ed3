async fn is_admin(_: &toolcast::Caller) -> u8 {
    1
}

/// Does it.
#[toolcast::mcp_tool(guard = is_admin)] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
