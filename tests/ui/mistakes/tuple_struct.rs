#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input(f64, f64); // mistake

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
