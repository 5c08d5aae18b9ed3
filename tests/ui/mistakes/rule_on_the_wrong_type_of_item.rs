/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(each(trim))] _counts: Vec<u8>) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
