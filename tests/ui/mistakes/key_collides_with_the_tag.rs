#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
#[serde(tag = "id")]
enum Input {
    One(More), // mistake
}

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct More {
    id: u8,
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
