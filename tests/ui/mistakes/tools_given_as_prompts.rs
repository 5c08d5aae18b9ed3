/// Does it.
#[toolcast::mcp_tool]
async fn act() {}

fn main() {
    let info = toolcast::server_info!(name = "com.example/shop", description = "A shop.");
    let _ = toolcast::Server::builder(info).prompts(toolcast::tools![act]); // mistake
}
