#[derive(serde::Deserialize, toolcast::ToolInput)]
#[serde(rename_all = "lowercase")]
enum Colour {
    Red,
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(default = "Red")] _colour: Colour) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
