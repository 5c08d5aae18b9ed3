/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(header = "Region")] _from: String, #[mcp(header = "region")] _to: String) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
