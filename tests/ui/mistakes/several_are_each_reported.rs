/// Does it.
#[toolcast::mcp_tool(name = "a b")] // mistake
async fn act(
    #[mcp(range(min = 2, max = 1))] _count: u8, // mistake
    #[mcp(email)] _flag: bool, // mistake
) {
}

fn main() {
    let _ = toolcast::tools![act];
}
