struct Shop;

#[toolcast::mcp_tools]
impl Shop {
    /// Does it.
    #[mcp_tool]
    fn change(&mut self) {} // mistake

    /// Does it.
    #[mcp_tool]
    fn count(&self, #[mcp(range(min = 2, max = 1))] _n: u8) {} // mistake

    /// Does it.
    #[mcp_tool(name = "count")] // mistake
    fn again(&self) {}
}

fn main() {
    let _ = Shop::tools();
}
