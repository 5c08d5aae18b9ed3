#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input<T> {
    #[mcp(unique)] // mistake
    value: T,
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input<bool>) {}

fn main() {
    let _ = toolcast::tools![act];
}
