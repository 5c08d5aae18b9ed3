//! Schemas from elsewhere mean what they say, or fail `build()`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolcast::ErrorCode::InvalidInput;
use toolcast::{Client, Registry, mcp_prompt, mcp_tool, prompts, tools};

use crate::support::{assert_has, builder, call, client, get, post, refusal};

/// Shows its argument as JSON.
#[mcp_tool(read_only)]
async fn show(value: Value) -> String {
    value.to_string()
}

/// Shows its arguments as JSON.
#[mcp_tool(read_only)]
async fn show_all(#[mcp(flatten)] all: serde_json::Map<String, Value>, own: Option<u8>) -> String {
    format!("{} {own:?}", Value::from(all))
}

pub fn showing(schema: &Value) -> Registry {
    tools![show].with_schema("value", schema)
}

/// What the function got, or the lines of the refusal.
async fn shown(client: &Client, value: &Value) -> Result<String, String> {
    match client.call("show", json!({ "value": value })).await {
        Ok(text) => Ok(text.as_str().unwrap().into()),
        Err(error) => Err(error.message().split_once("\n- ").unwrap().1.into()),
    }
}

#[tokio::test]
async fn each_keyword_means_what_it_says() {
    let table = json!([
        [{ "type": "string", "enum": [] }, [], ["a", null]],
        [{ "oneOf": [{ "type": "number" }, {}] }, ["a"], [123]],
        [{ "type": "string", "anyOf": [{}, { "type": "number" }] }, ["a"], [1]],
        [{ "type": "string", "maxItems": 2 }, ["foobar"], [[]]],
        [{ "type": "object" }, [{ "a": { "b": [1] } }, {}], [[]]],
        [{ "type": "object", "properties": {} }, [{ "a": 1 }], [1]],
        [{ "type": "number" }, [1, 1.5, 1.0, 9_007_199_254_740_993_u64], ["1"]],
        [{ "type": "number", "maximum": 9_007_199_254_740_992_u64 }, [], [9_007_199_254_740_993_u64]],
        [{ "type": "integer" }, [-3], [0.5, 9_007_199_254_740_993_u64, 1e30]],
        [{ "type": "number", "exclusiveMinimum": 0, "multipleOf": 0.1 }, [0.3], [0, 0.35]],
        [{ "type": "number", "minimum": 1, "exclusiveMinimum": true }, [2], [1]],
        [{ "type": ["string", "integer"], "minLength": 2, "minimum": 5 }, ["ab", 5], ["a", 4, true]],
        [{ "items": [{ "type": "string" }, { "type": "number" }], "additionalItems": false }, [["a", 1]], [[1, "a"], ["a", 1, 2]]],
        [{ "dependentRequired": { "card": ["code"] } }, [{ "code": 1 }], [{ "card": 1 }]],
        [{ "propertyNames": { "maxLength": 2 } }, [{ "ab": 1 }], [{ "abc": 1 }]],
        [{ "type": "string", "format": "binary", "x-order": 1 }, ["any"], [1]],
        [{ "type": "string", "format": "ipv4" }, ["10.0.0.1"], ["10.0.0.256"]],
        [{ "enum": [1, "a", { "b": [true] }] }, [1, { "b": [true] }], [2, { "b": [1] }]],
        [{}, [null, 1, { "a": [] }], []],
        [{ "properties": { "a": {} } }, [{ "a": 1 }], [{ "b": 1 }]],
        [{ "anyOf": [{ "properties": { "a": {} } }, { "properties": { "b": {} } }] }, [{ "b": 1 }], [{ "a": 1, "b": 1 }]],
        [{ "allOf": [{ "properties": { "a": {} } }, { "properties": { "b": {} } }] }, [{ "a": 1, "b": 1 }], [{ "c": 1 }]],
        [{ "properties": { "a": {}, "b": {} }, "if": { "properties": { "a": { "const": 1 } } }, "then": { "required": ["b"] } }, [{ "a": 1, "b": 2 }, { "a": 2 }], [{ "a": 1 }]],
        [{ "$ref": "#/definitions/gr%C3%B6%C3%9Fe", "definitions": { "größe": { "type": "boolean" } } }, [true], [1]],
    ]);
    for row in table.as_array().unwrap() {
        let client = client(showing(&row[0]));
        for good in row[1].as_array().unwrap() {
            assert_eq!(shown(&client, good).await, Ok(good.to_string()), "{}", row[0]);
        }
        for bad in row[2].as_array().unwrap() {
            assert_has(
                shown(&client, bad).await.expect_err(&format!("{}: {bad}", row[0])),
                "value",
            );
        }
    }
}

#[test]
fn what_cannot_be_enforced_fails_the_build() {
    for (schema, why) in [
        (json!({ "$ref": "https://example.com/other.json" }), "cannot be followed"),
        (
            json!({ "properties": { "a": { "$dynamicRef": "#b" } } }),
            "in `a`, the keyword `$dynamicRef`",
        ),
        (json!({ "anyOf": [{ "$ref": "#" }] }), "just itself again"),
        (json!({ "minimum": "5" }), "`minimum` cannot be"),
        (json!({ "type": "text" }), "`type` cannot be"),
        (json!({ "pattern": "(?<=a)b" }), "look-around"),
        (json!({ "pattern": r"\p{Lc}" }), "name a general category"),
    ] {
        assert_has(builder(showing(&schema)).build().unwrap_err().to_string(), why);
    }
    for (schema, why) in [
        (json!({ "type": "string" }), "needs the schema of an object"),
        (json!({ "properties": { "ids[]": {} } }), "some hosts refuse the key `ids[]`"),
        (json!({ "properties": { "own": {} } }), "the key `own` is used twice"),
    ] {
        let built = builder(tools![show_all].with_flattened_schema(&schema)).build();
        assert_has(built.unwrap_err().to_string(), why);
    }
}

#[tokio::test]
async fn faults_are_worded_and_slips_forgiven_as_for_any_input() {
    let schema = json!({ "type": "object", "required": ["dry_run"], "properties": {
        "dry_run": { "type": "boolean" },
        "size": { "type": "integer", "exclusiveMinimum": 0, "maximum": 9 },
        "tags": { "type": "array", "items": { "enum": ["new", "old"] }, "uniqueItems": true },
    } });
    let strict = client(showing(&schema));
    assert_eq!(
        shown(&strict, &json!({ "dryRun": true, "size": "5", "tags": ["New", "old", "old"] }))
            .await
            .unwrap_err(),
        r#"value.size: expected an integer above 0 and of at most 9, got "5"; send 5 without quotes
- value.tags[0]: expected one of "new", "old", got "New"; did you mean "new"?
- value.tags[2]: repeats item 1; each item must be different
- value.dry_run: missing; expected true or false
- value.dryRun: unknown key; did you mean "dry_run"?"#
    );
    let sent = json!({ "dry_run": true, "size": 3.0, "tags": null });
    assert_eq!(shown(&strict, &sent).await.unwrap(), r#"{"dry_run":true,"size":3}"#);
    let server = builder(showing(&schema)).lenient().build().unwrap();
    let sent = json!({ "dry_run": "true", "size": "", "tags": "[\"new\"]" });
    assert_eq!(shown(&server.client(), &sent).await.unwrap(), r#"{"dry_run":true,"tags":["new"]}"#);
    let twice = call("show", json!({ "value": { "dry_run": true, "KEY": true } })).to_string();
    assert_has(post(twice.replace("KEY", "dry_run")).to(&server).await.said(), "sent twice");
}

#[tokio::test]
async fn a_flattened_schema_shares_the_arguments_with_other_parameters() {
    let listed =
        json!({ "properties": { "ids": { "type": "array", "items": { "type": "integer" } } } });
    let server =
        builder(tools![show_all].with_flattened_schema(&listed)).plain_routes().build().unwrap();
    let answer = get("/api/mcp/tools/show_all?ids=1&ids=2&own=3&toolCallId=x").to(&server).await;
    assert_eq!(answer.json["result"], r#"{"ids":[1,2]} Some(3)"#);
    let refused = refusal(
        server.client().call("show_all", json!({ "id": [], "Own": 1 })).await,
        InvalidInput,
    );
    assert_has(&refused, r#"did you mean "ids"?"#);
    assert_has(&refused, r#"did you mean "own"?"#);

    for free_form in [json!({}), json!({ "type": "object" })] {
        let client = client(tools![show_all].with_flattened_schema(&free_form));
        let sent = json!({ "any": [1], "own": 2, "toolCallId": "x" });
        assert_eq!(client.call("show_all", sent).await.unwrap(), r#"{"any":[1]} Some(2)"#);
        assert!(client.list_tools().await[0]["inputSchema"]["additionalProperties"].is_object());
    }
    let none = client(
        tools![show_all].with_flattened_schema(&json!({ "type": "object", "properties": {} })),
    );
    assert_has(
        refusal(none.call("show_all", json!({ "any": 1 })).await, InvalidInput),
        "unknown key",
    );
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Größe {
    radius: u8,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Figure {
    Circle(Größe),
    Line { ends: (u8, String) },
    Dot,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Drawing {
    id: u8,
    #[serde(flatten)]
    figure: Figure,
}

#[tokio::test]
async fn tagged_and_flattened_enums_come_through_schemars() {
    /// Takes a drawing under a key.
    #[mcp_tool]
    async fn nested(#[mcp(schemars)] drawing: Drawing) -> Drawing {
        drawing
    }
    /// Takes a drawing as its arguments.
    #[mcp_tool]
    async fn flat(#[mcp(schemars, flatten)] drawing: Drawing) -> Drawing {
        drawing
    }
    let client = client(tools![nested, flat]);
    let both = async |drawing: Value| {
        [
            client.call("nested", json!({ "drawing": drawing })).await,
            client.call("flat", drawing).await,
        ]
    };
    for good in [
        json!({ "id": 1, "kind": "Circle", "radius": 2 }),
        json!({ "id": 1, "kind": "Line", "ends": [1, "a"] }),
        json!({ "id": 1, "kind": "Dot" }),
    ] {
        assert_eq!(both(good.clone()).await.map(Result::unwrap), [good.clone(), good]);
    }
    for (bad, why) in [
        (json!({ "id": 1, "kind": "Dot", "radius": 2 }), "radius: unknown key"),
        (
            json!({ "id": 1, "kind": "Circle", "radius": 256 }),
            "radius: expected an integer from 0 to 255",
        ),
        (json!({ "id": 1, "kind": "circle", "radius": 2 }), r#"did you mean "Circle"?"#),
        (json!({ "kind": "Dot" }), "id: missing"),
    ] {
        for refused in both(bad).await.map(|result| refusal(result, InvalidInput)) {
            assert!(refused.starts_with("1 problem") && refused.contains(why), "{refused}");
        }
    }
    let root = &client.list_tools().await[1]["inputSchema"];
    assert_eq!((root.get("anyOf"), root.get("oneOf"), root.get("allOf")), (None, None, None));
    assert_eq!(root["required"], json!(["id", "kind"]));
    assert_eq!(root["properties"]["kind"]["enum"], json!(["Circle", "Line", "Dot"]));
    assert_has(root["description"].as_str().unwrap(), r#"kind = "Circle", radius;"#);
}

#[tokio::test]
async fn a_prompt_lists_and_completes_supplied_arguments() {
    #[derive(Deserialize, JsonSchema)]
    struct Style {
        colour: crate::corpus::Colour,
    }
    /// Asks for a colour.
    #[mcp_prompt]
    async fn paint(#[mcp(schemars, flatten)] style: Style) -> String {
        format!("{:?}", style.colour)
    }
    let client = builder(Registry::default()).prompts(prompts![paint]).build().unwrap().client();
    let listed = client.request("prompts/list", json!({})).await;
    assert_eq!(listed["result"]["prompts"][0]["arguments"][0]["name"], "colour");
    let asked = json!({ "ref": { "type": "ref/prompt", "name": "paint" }, "argument": { "name": "colour", "value": "r" } });
    assert_eq!(
        client.request("completion/complete", asked).await["result"]["completion"]["values"],
        json!(["red"])
    );
}

#[tokio::test]
async fn nested_unions_are_judged_to_the_deepest_setting() {
    let variant = |key: &str| json!({ "type": "object", "properties": { "of": { "$ref": "#" }, key: {} }, "required": [key] });
    let schema = json!({ "anyOf": [variant("left"), variant("right"), { "type": "null" }] });
    let client = builder(showing(&schema)).max_depth(256).build().unwrap().client();
    let nested = |leaf| (0..250).fold(leaf, |of, _| json!({ "of": of, "right": 1 }));
    assert!(shown(&client, &nested(Value::Null)).await.is_ok());
    assert_has(shown(&client, &nested(json!(1))).await.unwrap_err(), "value.of.of");
}
