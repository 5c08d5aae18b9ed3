#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Id(u32);

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input {
    #[mcp(email)] // mistake
    id: Option<Id>,
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
