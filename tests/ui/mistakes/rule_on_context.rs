/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(length(max = 3))] _caller: toolcast::Caller) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
