fn describe(to: String) -> String {
    to
}

/// Does it.
#[toolcast::mcp_tool(consequential, summary = describe)] // mistake
async fn act(_from: String, _to: String) {}

fn main() {
    let _ = toolcast::tools![act];
}
