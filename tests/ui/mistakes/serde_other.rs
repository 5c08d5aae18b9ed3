#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
#[serde(tag = "kind")]
enum Input {
    Known,
    #[serde(other)]
    Unknown, // mistake
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
