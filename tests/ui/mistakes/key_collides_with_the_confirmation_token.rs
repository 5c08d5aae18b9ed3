/// Does it.
#[toolcast::mcp_tool(consequential)]
async fn act(#[mcp(rename = "confirmationToken")] _token: String) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
