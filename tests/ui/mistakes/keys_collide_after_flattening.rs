#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct More {
    id: u8,
}

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input {
    id: u8,
    #[serde(flatten)]
    more: More, // mistake
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
