#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
#[mcp(form)]
struct Input {
    #[mcp(secret)]
    password: String, // mistake
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_input: Input) {}

fn main() {
    let _ = toolcast::tools![act];
}
