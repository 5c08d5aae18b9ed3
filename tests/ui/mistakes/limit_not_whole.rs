/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(range(min = 0.5))] _count: u8) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
