#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input {
    #[serde(rename = "ids[]")] // mistake
    ids: Vec<u8>,
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
