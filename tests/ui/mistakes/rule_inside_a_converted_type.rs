#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
#[serde(from = "String")]
struct Token(#[mcp(secret)] String); // mistake

impl From<String> for Token {
    fn from(text: String) -> Self {
        Self(text)
    }
}

fn main() {}
