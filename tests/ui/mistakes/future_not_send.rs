/// Does it.
#[toolcast::mcp_tool]
async fn act() {
    let shared = std::rc::Rc::new(1);
    std::future::ready(()).await;
    drop(shared);
} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
