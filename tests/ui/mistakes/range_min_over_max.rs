/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(range(min = 5, max = 1))] _count: u8) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
