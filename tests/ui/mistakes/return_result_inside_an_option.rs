/// Does it.
#[toolcast::mcp_tool]
async fn act() -> Option<Result<u8, String>> { None } // mistake

fn main() {
    let _ = toolcast::tools![act];
}
