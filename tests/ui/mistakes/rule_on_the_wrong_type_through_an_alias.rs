type Count = Option<u8>;

/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(length(max = 3))] _count: Count) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
