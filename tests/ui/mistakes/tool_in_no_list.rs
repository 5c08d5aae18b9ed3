#![deny(dead_code)]

/// Does it.
#[toolcast::mcp_tool]
fn act() {} // mistake

fn main() {
    act();
}
