/// Does it.
#[toolcast::mcp_resource(uri = "notes://all")]
async fn act(_id: u32) -> String { String::new() } // mistake

fn main() {
    let _ = toolcast::resources![act];
}
