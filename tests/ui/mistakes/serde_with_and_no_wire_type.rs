#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input {
    #[serde(deserialize_with = "serde::Deserialize::deserialize")]
    at: u64, // mistake
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
