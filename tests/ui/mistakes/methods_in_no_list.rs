#![deny(dead_code, unused_imports)]

use toolcast::{mcp_tool, mcp_tools};

struct Shop;

#[mcp_tools]
impl Shop { // mistake
    /// Does it.
    #[mcp_tool]
    fn act(&self) {}
}

fn main() {
    Shop.act();
}
