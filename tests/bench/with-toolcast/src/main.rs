//! Fifty tools on toolcast, with its default settings.

#[cfg(feature = "extras")]
mod extras;

use std::collections::HashMap;

use serde::Deserialize;
use toolcast::{
    BoxError, Registry, Server, ServerBuilder, ToolInput, mcp_tool, server_info, tools,
};

include!("../../results.rs");

/// Add two integers.
#[mcp_tool(read_only)]
async fn add(a: i64, b: i64) -> Total {
    Total { total: a + b }
}

#[derive(Deserialize, ToolInput)]
#[serde(rename_all = "lowercase")]
enum Category {
    Apparel,
    Books,
}

/// Find products by name.
#[mcp_tool(read_only)]
async fn search(
    #[mcp(length(min = 1, max = 120))] query: String,
    #[mcp(range(min = 1, max = 20000))] limit: u32,
    _category: Option<Category>,
) -> Matches {
    Matches { products: products(&query).take(limit as usize).collect() }
}

#[derive(Deserialize, ToolInput)]
struct Line {
    #[mcp(length(min = 1, max = 32))]
    sku: String,
    #[mcp(range(min = 1, max = 99))]
    quantity: u32,
    #[mcp(length(max = 200))]
    note: Option<String>,
}

/// Place an order.
#[mcp_tool]
async fn order(
    #[mcp(email)] email: String,
    #[mcp(length(min = 1, max = 20000))] lines: Vec<Line>,
) -> Total {
    let size = |line: &Line| line.sku.len() + line.quantity as usize + line.note.iter().len();
    total(email.len() + lines.iter().map(size).sum::<usize>())
}

#[derive(Deserialize, ToolInput)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Figure {
    Circle { radius: f64 },
    Label { text: String },
}

/// Draw figures.
#[mcp_tool]
async fn draw(figures: Vec<Figure>) -> Total {
    let size = |figure: &Figure| match figure {
        Figure::Circle { radius } => *radius as usize,
        Figure::Label { text } => text.len(),
    };
    total(figures.iter().map(size).sum())
}

/// Set stock levels.
#[mcp_tool]
async fn restock(#[mcp(each(range(max = 9999)))] levels: HashMap<String, u32>) -> Total {
    total(levels.len())
}

/// Save paragraphs.
#[mcp_tool]
async fn save(#[mcp(each(length(min = 1, max = 100)))] paragraphs: Vec<String>) -> Total {
    total(paragraphs.iter().map(String::len).sum())
}

/// Look up codes.
#[mcp_tool(read_only)]
async fn look_up(#[mcp(each(pattern = r"^[A-Z]{3}-\d{5}$"))] codes: Vec<String>) -> Total {
    total(codes.len())
}

/// Add two integers on a thread.
#[mcp_tool(read_only)]
fn add_blocking(a: i64, b: i64) -> Total {
    Total { total: a + b }
}

macro_rules! fillers {
    ($($name:ident)*) => {
        $(
            /// Count the records that match, as one of many similar tools.
            #[mcp_tool(read_only)]
            async fn $name(
                /// Words to look for.
                #[mcp(length(min = 1, max = 120))]
                query: String,
                /// How many at most.
                #[mcp(range(min = 1, max = 20))]
                limit: Option<u32>,
            ) -> Total {
                total(query.len() + limit.unwrap_or(8) as usize)
            }
        )*

        fn all() -> Registry {
            tools![add, search, order, draw, restock, save, look_up, add_blocking, $($name),*]
        }
    };
}
with_fillers!(fillers);

fn builder() -> ServerBuilder {
    Server::builder(server_info!(name = "com.example/bench", description = "Fifty tools."))
        .tools(all())
}

async fn listen() -> std::io::Result<tokio::net::TcpListener> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(listener)
}

async fn serve(builder: ServerBuilder) -> Result<(), BoxError> {
    builder.build()?.serve_on(listen().await?, toolcast::shutdown_signal()).await;
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    match std::env::args().nth(1).as_deref() {
        Some("stdio") => Ok(builder().build()?.serve_stdio().await?),
        #[cfg(feature = "extras")]
        Some(mode) if mode != "serve" => extras::run(mode).await,
        _ => serve(builder()).await,
    }
}
