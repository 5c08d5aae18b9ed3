/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(secret, header = "Key")] _key: String) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
