//! A type that can tell null from absent gets both.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use toolcast::ErrorCode::{ConfirmRequired, InvalidInput};
use toolcast::{ToolInput, mcp_tool, tools};

use crate::support::{assert_has, builder, client, refusal};

#[expect(clippy::option_option, reason = "it is what is tested")]
fn double<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    source: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(source).map(Some)
}

type Twice<T> = Option<Option<T>>;

#[derive(Debug, Deserialize, ToolInput, JsonSchema)]
struct Bare {
    owner: Twice<String>,
}

#[derive(Debug, Deserialize, ToolInput, JsonSchema)]
#[expect(dead_code, clippy::option_option, reason = "shown through Debug")]
struct Custom {
    #[serde(default, deserialize_with = "double")]
    owner: Option<Option<String>>,
}

#[derive(Debug, Deserialize, ToolInput)]
#[expect(dead_code, reason = "shown through Debug")]
struct Wired {
    #[serde(default, deserialize_with = "double")]
    #[mcp(wire = "Option<String>")]
    owner: Twice<String>,
}

#[derive(Debug, Deserialize, ToolInput)]
struct Flat<T> {
    #[serde(flatten)]
    inner: T,
}

#[derive(Debug, Deserialize, ToolInput)]
#[serde(tag = "kind")]
#[expect(dead_code, reason = "shown through Debug")]
enum Tagged<T> {
    Only { inner: T },
}

#[derive(Debug, Deserialize, ToolInput)]
#[serde(untagged)]
#[expect(dead_code, reason = "shown through Debug")]
enum Untagged<T> {
    Flag(bool),
    Inner(T),
}

/// Checks the three states of `owner`, in a value of the type that `$wrap` makes around it.
macro_rules! assert_three_states {
    ($(#[$rule:meta])* $type:ty, |$inner:ident| $wrap:expr) => {{
        /// Shows its argument.
        #[mcp_tool]
        async fn show($(#[$rule])* value: $type) -> String {
            format!("{value:?}")
        }
        let client = client(tools![show]);
        for ($inner, shown) in [
            (json!({}), "owner: None"),
            (json!({ "owner": null }), "owner: Some(None)"),
            (json!({ "owner": "jo" }), r#"owner: Some(Some("jo"))"#),
        ] {
            let result = client.call("show", json!({ "value": $wrap })).await.unwrap();
            assert_has(result.as_str().unwrap(), shown);
        }
        let schema = client.list_tools().await[0]["inputSchema"].to_string();
        assert_has(&schema, r#""anyOf":[{"type":"string"},{"type":"null"}]"#);
        schema
    }};
}

#[tokio::test]
async fn a_field_has_three_states_at_any_depth() {
    macro_rules! everywhere {
        ($($type:ty),*) => {$(
            let schema = assert_three_states!($type, |inner| inner);
            assert_has(schema, "null clears");
            assert_three_states!(Vec<$type>, |inner| [inner]);
            assert_three_states!(BTreeMap<String, $type>, |inner| json!({ "key": inner }));
            assert_three_states!(Flat<$type>, |inner| inner);
            assert_three_states!(Tagged<$type>, |inner| json!({ "kind": "Only", "inner": inner }));
            assert_three_states!(Untagged<$type>, |inner| inner);
        )*};
    }
    everywhere!(Bare, Custom, Wired);
}

#[tokio::test]
async fn a_field_has_three_states_through_schemars_too() {
    assert_has(
        assert_three_states!(
            #[mcp(schemars)]
            Bare,
            |inner| inner
        ),
        "null clears",
    );
    assert_three_states!(#[mcp(schemars)] Option<Vec<Bare>>, |inner| [inner]);
    assert_three_states!(#[mcp(schemars)] BTreeMap<String, Bare>, |inner| json!({ "key": inner }));
    assert_three_states!(
        #[mcp(schemars)]
        Custom,
        |inner| inner
    );
}

#[derive(Debug, Default, Deserialize, ToolInput)]
#[serde(from = "Option<u8>")]
enum Patch {
    #[default]
    Keep,
    Clear,
    Set(#[expect(dead_code, reason = "shown through Debug")] u8),
}

impl From<Option<u8>> for Patch {
    fn from(sent: Option<u8>) -> Self {
        sent.map_or(Self::Clear, Self::Set)
    }
}

#[derive(Debug, Deserialize, ToolInput)]
struct Change {
    #[serde(default)]
    rank: Patch,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "a check borrows")]
fn even(number: &u8) -> Result<(), &'static str> {
    if number.is_multiple_of(2) { Ok(()) } else { Err("must be even") }
}

#[tokio::test]
#[expect(clippy::option_option, reason = "it is what is tested")]
async fn a_parameter_has_three_states_and_a_plain_option_two() {
    /// Shows its arguments.
    #[mcp_tool]
    async fn show(
        /// Who works on it.
        owner: Option<Option<&str>>,
        #[mcp(check = even, range(max = 9))] size: Twice<u8>,
        #[mcp(schemars)] ported: Twice<bool>,
        #[mcp(flatten)] change: Change,
        plain: Option<u8>,
    ) -> String {
        format!("{owner:?} {size:?} {ported:?} {:?} {plain:?}", change.rank)
    }
    let client = client(tools![show]);
    for (arguments, shown) in [
        (json!({}), "None None None Keep None"),
        (
            json!({ "owner": null, "size": null, "ported": null, "rank": null, "plain": null }),
            "Some(None) Some(None) Some(None) Clear None",
        ),
        (
            json!({ "owner": "jo", "size": 2, "ported": true, "rank": 3, "plain": 4 }),
            r#"Some(Some("jo")) Some(Some(2)) Some(Some(true)) Set(3) Some(4)"#,
        ),
    ] {
        assert_eq!(client.call("show", arguments).await.unwrap(), shown);
    }
    assert_has(
        refusal(client.call("show", json!({ "size": 3 })).await, InvalidInput),
        "must be even",
    );
    let properties = &client.list_tools().await[0]["inputSchema"]["properties"];
    assert_eq!(
        properties["owner"],
        json!({
            "anyOf": [{ "type": "string" }, { "type": "null" }],
            "description": "Who works on it. Sending null clears it.",
        })
    );
    assert_eq!(properties["plain"]["type"], "integer");
}

#[tokio::test]
async fn summaries_and_tokens_tell_null_from_absent() {
    /// Changes a ticket.
    #[mcp_tool(consequential)]
    async fn change(#[mcp(check = even)] _size: Twice<u8>, #[mcp(flatten)] _rest: Custom) {}

    let client = client(tools![change]);
    for key in ["size", "owner"] {
        let (kept, cleared) = (json!({}), json!({ key: null }));
        for (first, mut second, summary) in [
            (kept.clone(), cleared.clone(), "Change".into()),
            (cleared, kept, format!("Change\n{key}: null")),
        ] {
            let asked = client.call("change", first).await.unwrap();
            assert_eq!(asked["summary"], summary);
            second["confirmationToken"] = asked["confirmationToken"].clone();
            assert_has(refusal(client.call("change", second).await, ConfirmRequired), "not valid");
        }
    }
}

#[tokio::test]
async fn a_null_that_a_given_schema_allows_arrives_and_a_required_one_is_required() {
    /// Returns its arguments.
    #[mcp_tool]
    async fn echo(#[mcp(flatten)] all: BTreeMap<String, Value>) -> BTreeMap<String, Value> {
        all
    }
    let schema = json!({
        "type": "object",
        "properties": {
            "milestone": { "type": ["integer", "null"], "description": "null to remove" },
            "parent": { "anyOf": [{ "type": "string" }, { "type": "null" }] },
            "state": { "type": "string", "nullable": true },
            "title": { "type": "string" },
        },
        "required": ["parent"],
    });
    let client = builder(tools![echo].with_flattened_schema(&schema)).build().unwrap().client();
    let nulls = json!({ "milestone": null, "parent": null, "state": null, "title": null });
    assert_eq!(
        client.call("echo", nulls).await.unwrap(),
        json!({ "milestone": null, "parent": null, "state": null })
    );
    assert_has(refusal(client.call("echo", json!({})).await, InvalidInput), "parent: missing");
    let published = &client.list_tools().await[0]["inputSchema"];
    assert_eq!(published["required"], json!(["parent"]));
    assert_eq!(published["properties"]["milestone"]["anyOf"][1], json!({ "type": "null" }));
}

#[tokio::test]
async fn null_clears_through_schemars_in_a_type_that_is_also_used_in_a_tagged_enum() {
    #[derive(Debug, Deserialize, schemars::JsonSchema)]
    struct Change {
        #[serde(default)]
        #[expect(clippy::option_option, reason = "null clears")]
        owner: Option<Option<String>>,
    }
    #[derive(Deserialize, schemars::JsonSchema)]
    #[serde(tag = "kind")]
    #[expect(dead_code, reason = "it is only declared")]
    enum Step {
        Edit { change: Change },
    }
    #[derive(Deserialize, schemars::JsonSchema)]
    struct Plan {
        #[expect(dead_code, reason = "it is only declared")]
        earlier: Option<Step>,
        later: Change,
    }
    /// Shows the later change.
    #[mcp_tool]
    async fn plan(#[mcp(schemars, flatten)] plan: Plan) -> String {
        format!("{:?}", plan.later.owner)
    }
    let shown = client(tools![plan]).call("plan", json!({ "later": { "owner": null } })).await;
    assert_eq!(shown.unwrap(), "Some(None)");
}
