/// Does it.
#[toolcast::mcp_tool]
async fn act() -> impl serde::Serialize { 1 } // mistake

fn main() {
    let _ = toolcast::tools![act];
}
