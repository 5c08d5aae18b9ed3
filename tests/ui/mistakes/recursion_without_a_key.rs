#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
#[serde(untagged)]
enum Input { // mistake
    Number(u8),
    Same(Box<Input>),
}

fn main() {}
