const LONG: &str = match str::from_utf8(&[b'a'; 2049]) {
    Ok(text) => text,
    Err(_) => "",
};

#[toolcast::mcp_tool(description = LONG)] // mistake
async fn act() {}

fn main() {
    let _ = toolcast::tools![act];
}
