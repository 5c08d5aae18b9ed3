#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Place {
    #[mcp(header = "Region")]
    region: String,
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_places: Vec<Place>) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
