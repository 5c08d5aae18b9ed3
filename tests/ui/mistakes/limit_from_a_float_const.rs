const MOST: f64 = 0.5;

/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(range(max = MOST))] _ratio: f64) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
