struct Receipt;

/// Does it.
#[toolcast::mcp_tool]
async fn act() -> Receipt { Receipt } // mistake

fn main() {
    let _ = toolcast::tools![act];
}
