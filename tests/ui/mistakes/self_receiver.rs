struct Shop;

impl Shop {
    /// Does it.
    #[toolcast::mcp_tool]
    async fn act(&self) {} // mistake
}

fn main() {
    drop(Shop.act());
}
