//! `tolerant`: a schemars type goes on taking what its `Deserialize` takes.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use toolcast::ErrorCode::InvalidInput;
use toolcast::{mcp_tool, tools};

use crate::support::{assert_has, client, refusal};

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code, reason = "shown through Debug")]
struct Build {
    #[serde(default, alias = "crates", alias = "zs", deserialize_with = "one_or_many")]
    #[schemars(with = "Option<Vec<String>>", inner(length(max = 4)))]
    packages: Vec<String>,
    #[serde(default, deserialize_with = "number_or_text")]
    #[schemars(with = "Option<u8>", range(max = 8))]
    jobs: u8,
    target: Option<Target>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code, reason = "shown through Debug")]
struct Target {
    #[serde(alias = "mode")]
    profile: Profile,
    #[serde(default)]
    flags: Vec<u8>,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Profile {
    Dev,
    #[serde(alias = "prod")]
    Release,
}

fn one_or_many<'de, D: Deserializer<'de>>(sent: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(sent)? {
        Value::String(one) => Ok(vec![one]),
        many => Vec::deserialize(many).map_err(serde::de::Error::custom),
    }
}

fn number_or_text<'de, D: Deserializer<'de>>(sent: D) -> Result<u8, D::Error> {
    Value::deserialize(sent)?
        .to_string()
        .trim_matches('"')
        .parse()
        .map_err(serde::de::Error::custom)
}

/// As it was.
#[mcp_tool]
async fn tolerant(#[mcp(schemars, flatten, tolerant)] build: Build) -> String {
    format!("{build:?}")
}

/// As its schema says.
#[mcp_tool]
async fn strict(#[mcp(schemars, flatten)] _build: Build) {}

#[tokio::test]
async fn other_spellings_reach_the_type_as_they_came_and_are_not_published() {
    let client = client(tools![tolerant, strict]);
    let listed = client.list_tools().await;
    let [tolerant, strict] = [0, 1].map(|tool| &listed[tool]["inputSchema"]["properties"]);
    assert_eq!(tolerant["target"], strict["target"]);
    assert_eq!(tolerant["packages"]["type"], "array");
    for arguments in [
        json!({ "packages": "demo" }),
        json!({ "crates": ["demo"] }),
        json!({ "zs": "demo", "jobs": "8" }),
        json!({ "target": { "mode": "prod" } }),
    ] {
        let as_before = format!("{:?}", Build::deserialize(&arguments).unwrap());
        assert_eq!(client.call("tolerant", &arguments).await.unwrap(), as_before);
        refusal(client.call("strict", &arguments).await, InvalidInput);
    }
    for (arguments, built) in [
        (json!({ "packages": "" }), "packages: [], jobs: 0"),
        (json!({ "packages": "demo", "jobs": 3.0 }), r#"packages: ["demo"], jobs: 3"#),
    ] {
        assert_has(client.call("tolerant", arguments).await.unwrap().as_str().unwrap(), built);
    }
}

#[tokio::test]
async fn limits_and_unknown_keys_are_still_enforced() {
    for (arguments, problem) in [
        (json!({ "crates": "too long" }), "packages[0]: expected a string of at most 4"),
        (json!({ "packages": r#"["a"]"# }), "packages[0]"),
        (json!({ "jobs": "9" }), "jobs: expected"),
        (json!({ "packages": "a", "package": "b" }), "package: unknown key"),
        (json!({ "packages": "a", "crates": "b" }), "sent twice"),
        (json!({ "target": { "mode": "test" } }), "target.profile"),
        (json!({ "target": { "profile": "Dev", "flags": 1 } }), "target.flags: expected an array"),
    ] {
        assert_has(
            refusal(client(tools![tolerant]).call("tolerant", arguments).await, InvalidInput),
            problem,
        );
    }
}

#[derive(Deserialize, JsonSchema)]
struct Stay {
    from: u8,
    until: u8,
}

fn is_forward(stay: &Stay) -> Result<(), &'static str> {
    if stay.from < stay.until { Ok(()) } else { Err("it must end after it begins") }
}

/// Books.
#[mcp_tool]
async fn book(#[mcp(schemars, flatten, check = is_forward)] _stay: Stay) {}

#[tokio::test]
async fn a_check_on_a_flattened_type_is_run() {
    let client = client(tools![book]);
    client.call("book", json!({ "from": 1, "until": 2 })).await.unwrap();
    let backward = client.call("book", json!({ "from": 2, "until": 1 })).await;
    assert_has(refusal(backward, InvalidInput), "it must end after it begins");
}
