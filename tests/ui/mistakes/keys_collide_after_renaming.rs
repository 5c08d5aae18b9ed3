/// Does it.
#[toolcast::mcp_tool]
async fn act(_id: u8, #[mcp(rename = "id")] _other: u8) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
