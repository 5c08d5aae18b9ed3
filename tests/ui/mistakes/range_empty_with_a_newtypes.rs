#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Percent(#[mcp(range(max = 100))] u8);

/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(range(min = 200))] _share: Percent) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
