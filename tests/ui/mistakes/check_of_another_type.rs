fn even(_: &u32) -> Result<(), String> {
    Ok(())
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(check = even)] _word: String) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
