fn sizes(_: toolcast::Caller) -> Vec<String> {
    Vec::new()
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(values = sizes)] _size: u8) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
