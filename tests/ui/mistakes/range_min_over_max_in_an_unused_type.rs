#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input {
    #[mcp(range(min = 2.5, max = 1))] // mistake
    ratio: f64,
}

fn main() {}
