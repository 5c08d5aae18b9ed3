/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(range(max = 5), default = 8)] _count: u8) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
