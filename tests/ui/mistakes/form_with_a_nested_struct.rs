#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Inner {}

#[derive(serde::Deserialize, toolcast::ToolInput)]
#[mcp(form)]
struct Input {
    inner: Inner, // mistake
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
