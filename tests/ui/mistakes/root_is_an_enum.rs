#[derive(serde::Deserialize, toolcast::ToolInput)]
#[serde(tag = "kind")]
enum Action {
    Start,
    Stop,
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(flatten)] _action: Action) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
