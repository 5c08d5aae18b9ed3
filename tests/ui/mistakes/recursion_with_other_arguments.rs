#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Input<T> {
    value: T,
    next: Option<Box<Input<u8>>>, // mistake
}

fn main() {}
