#![allow(dead_code)]

const MOST: usize = 9;

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input {
    #[mcp(length(min = MOST + 1, max = MOST))] // mistake
    name: String,
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
