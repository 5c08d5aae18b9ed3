/// Does it.
#[toolcast::mcp_tool]
async fn act<T: Send>(_value: T) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
