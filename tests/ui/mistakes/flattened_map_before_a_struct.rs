#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct More {}

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input {
    #[serde(flatten)]
    rest: std::collections::HashMap<String, String>,
    #[serde(flatten)]
    more: More, // mistake
}

fn main() {}
