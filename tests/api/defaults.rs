//! No default breaks its rules, and one that serde computes is computed for each call.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolcast::{ToolInput, mcp_tool, tools};

use crate::corpus::Colour;
use crate::support::{assert_has, builder, client};

/// What `build` says of a tool that takes the struct.
macro_rules! built {
    ($(#[$attribute:meta])* { $($fields:tt)* }) => {{
        #[derive(Deserialize, ToolInput)]
        $(#[$attribute])*
        #[allow(dead_code, reason = "only its defaults are read")]
        struct Input { $($fields)* }

        /// Takes it.
        #[mcp_tool]
        async fn take(_input: Vec<Input>) {}
        builder(tools![take]).build().map(drop).map_err(|error| error.to_string())
    }};
}

#[derive(Default, Deserialize, ToolInput)]
struct Quantity(#[mcp(range(min = 1))] u32);

#[derive(Default, Deserialize, ToolInput)]
#[expect(dead_code, reason = "only its defaults are read")]
struct Paging {
    verbose: bool,
    size: Quantity,
}

fn zero() -> u8 {
    0
}

fn ten() -> u8 {
    10
}

fn no_limit() -> u64 {
    u64::MAX
}

fn colours() -> BTreeSet<Colour> {
    [Colour::Red, Colour::Blue].into()
}

fn named(name: &str) -> Result<(), &'static str> {
    if name.is_empty() { Err("is blank") } else { Ok(()) }
}

#[test]
fn build_refuses_a_serde_default_that_breaks_its_rules() {
    for built in [
        built!({ #[serde(default)] #[mcp(range(min = 1))] key: u32 }),
        built!({ #[serde(default = "zero")] #[mcp(range(min = 1))] key: u8 }),
        built!(#[derive(Default)] #[serde(default)] { #[mcp(range(min = 0.5))] key: f32 }),
        built!({ #[serde(default)] #[mcp(length(min = 1))] key: Vec<Colour> }),
        built!({ #[serde(default)] #[mcp(email)] key: String }),
        built!({ #[serde(default)] #[mcp(check = named)] key: String }),
        built!({ #[serde(default)] key: Quantity }),
        built!({ #[serde(default)] key: Box<Paging> }),
    ] {
        assert_has(
            built.unwrap_err(),
            "`take`: the default of `key` breaks that value's own rules",
        );
    }
}

#[test]
fn a_serde_default_that_keeps_its_rules_builds() {
    for built in [
        built!({ #[serde(default = "ten")] #[mcp(range(min = 1))] key: u8 }),
        built!({ #[serde(default = "no_limit")] #[mcp(range(min = 1))] key: u64 }),
        built!({ #[serde(default)] #[mcp(range(min = 1))] key: Option<u8> }),
        built!({ #[serde(default)] #[mcp(range(min = 1), default = 1)] key: u8 }),
        built!({ #[serde(default = "colours")] #[mcp(length(min = 2))] key: BTreeSet<Colour> }),
        built!({ #[serde(default)] key: uuid::Uuid }),
    ] {
        assert_eq!(built, Ok(()));
    }
}

fn new_id() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("id-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

#[tokio::test]
async fn through_schemars_serde_computes_a_default_for_each_call() {
    #[derive(Deserialize, JsonSchema)]
    struct Order {
        #[serde(default = "new_id")]
        id: String,
        #[serde(default = "ten")]
        size: u8,
    }
    /// Names the order.
    #[mcp_tool]
    async fn place(#[mcp(schemars, flatten)] order: Order) -> String {
        format!("{} {}", order.id, order.size)
    }
    let client = client(tools![place]);
    assert_ne!(client.call("place", ()).await.unwrap(), client.call("place", ()).await.unwrap());
    let properties = &client.list_tools().await[0]["inputSchema"]["properties"];
    assert_eq!(
        (&properties["id"], &properties["size"]["default"]),
        (&json!({ "type": "string" }), &json!(10))
    );
}

#[tokio::test]
async fn a_supplied_default_that_breaks_its_rules_never_arrives() {
    #[derive(Deserialize, JsonSchema)]
    struct Ported {
        #[serde(default)]
        #[schemars(range(min = 1))]
        _size: u8,
    }
    /// Takes it.
    #[mcp_tool]
    async fn ported(#[mcp(schemars)] _input: Ported) {}
    /// Returns it.
    #[mcp_tool]
    async fn echo(value: Value) -> Value {
        value
    }
    assert_has(
        builder(tools![ported]).build().unwrap_err().to_string(),
        "the default of `_size` breaks",
    );
    let schema = json!({ "properties": {
        "bad": { "type": "integer", "minimum": 1, "default": 0 },
        "good": { "type": "array", "default": [1] },
    } });
    let client = client(tools![echo].with_schema("value", &schema));
    assert_eq!(client.call("echo", json!({ "value": {} })).await.unwrap(), json!({ "good": [1] }));
    assert!(!client.list_tools().await[0].to_string().contains(r#""default":0"#));
}

#[test]
fn the_default_of_a_custom_field_is_held_to_its_rules() {
    #[derive(Deserialize, ToolInput)]
    struct Batch {
        #[serde(default, deserialize_with = "u32::deserialize")]
        #[mcp(wire = u32, range(min = 1))]
        size: u32,
    }
    /// Gives the size.
    #[mcp_tool]
    async fn batch(input: Batch) -> u32 {
        input.size
    }
    let problem = builder(tools![batch]).build().unwrap_err().to_string();
    assert_has(problem, "the default of `size` breaks");
}

#[tokio::test]
async fn a_supplied_default_is_not_filled_in_against_a_rule_on_its_neighbours() {
    /// Gives its arguments back.
    #[mcp_tool]
    async fn echo(#[mcp(flatten)] sent: serde_json::Map<String, serde_json::Value>) -> String {
        json!(sent).to_string()
    }
    let properties =
        json!({ "a": { "type": "integer", "default": 1 }, "b": { "type": "integer" } });
    for (keyword, rule) in [("not", json!({ "required": ["a", "b"] })), ("maxProperties", json!(1))]
    {
        let schema = json!({ "type": "object", "properties": properties, keyword: rule });
        let client = client(tools![echo].with_flattened_schema(&schema));
        assert_eq!(client.call("echo", json!({ "b": 2 })).await.unwrap(), r#"{"b":2}"#);
    }
}
