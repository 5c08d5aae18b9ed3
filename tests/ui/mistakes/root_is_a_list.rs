/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(flatten)] _ids: Vec<u8>) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
