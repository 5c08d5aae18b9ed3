#![allow(dead_code)]

#[derive(serde::Deserialize)]
struct Order {}

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input {
    order: Order, // mistake
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
