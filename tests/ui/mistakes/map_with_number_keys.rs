/// Does it.
#[toolcast::mcp_tool]
async fn act(_names: std::collections::HashMap<u32, String>) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
