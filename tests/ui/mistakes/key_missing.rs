/// Does it.
#[toolcast::mcp_tool]
async fn act([_a, _b]: [u8; 2]) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
