/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(header = "Ratio")] _ratio: f64) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
