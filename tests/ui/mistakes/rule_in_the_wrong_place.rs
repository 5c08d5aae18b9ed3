#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input {
    #[mcp(rename = "n")] // mistake
    name: String,
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
