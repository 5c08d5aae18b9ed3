/// Does it.
#[toolcast::mcp_resource(uri = "notes://{id}")] // mistake
async fn act() -> String { String::new() }

fn main() {
    let _ = toolcast::resources![act];
}
