/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(range(max = 300))] _count: u8) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
