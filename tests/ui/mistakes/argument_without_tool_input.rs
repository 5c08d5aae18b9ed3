#[derive(serde::Deserialize)]
struct Order {}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_order: Order) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
