/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(header = "My Region")] _region: String) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
