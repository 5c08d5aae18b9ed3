#[derive(serde::Serialize)]
struct Oops;

/// Does it.
#[toolcast::mcp_tool]
async fn act() -> Result<u8, Oops> { Err(Oops) } // mistake

fn main() {
    let _ = toolcast::tools![act];
}
