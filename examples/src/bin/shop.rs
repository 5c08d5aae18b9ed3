//! The smallest server: one tool, over HTTP.

use toolcast::{Server, mcp_tool, server_info, tools};

/// Find products by name.
#[mcp_tool(read_only)]
async fn search_products(
    /// Words from the product's name.
    #[mcp(length(min = 1, max = 120))]
    query: String,
) -> Vec<&'static str> {
    ["green tea", "teapot", "mug"].into_iter().filter(|name| name.contains(&query)).collect()
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let info = server_info!(name = "com.example/shop", description = "A small shop.");
    let server = Server::builder(info).tools(tools![search_products]).build()?;
    println!("Serving http://127.0.0.1:3000/api/mcp");
    Ok(server.serve("127.0.0.1:3000").await?)
}
