/// Does it.
#[toolcast::mcp_tool]
async fn act(_count: toolcast::State<std::cell::Cell<u8>>) {} // mistake // mistake

fn main() {
    let _ = toolcast::tools![act];
}
