#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct More {}

#[derive(serde::Deserialize, toolcast::ToolInput)]
#[serde(deny_unknown_fields)]
struct Input {
    #[serde(flatten)]
    more: More, // mistake
}

fn main() {}
