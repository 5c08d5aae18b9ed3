/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(default = "8")] _count: u8) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
