//! What hosts send as arguments, and the errors that a model reads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolcast::ErrorCode::InvalidInput;
use toolcast::{Registry, ToolInput, mcp_tool, tools};

use crate::support::{Log, assert_has, builder, client, post, refusal, server};

#[derive(Serialize, Deserialize, ToolInput)]
struct Line {
    #[mcp(range(min = 1, max = 99))]
    quantity: u32,
    #[serde(alias = "comment")]
    note: Option<String>,
}

#[derive(Serialize, Deserialize, ToolInput)]
#[serde(rename_all = "lowercase")]
enum Speed {
    Standard,
    Express,
}

/// Echoes an order.
#[mcp_tool]
async fn submit_order(
    #[mcp(default = [])] lines: Vec<Line>,
    #[mcp(default = false, alias = "test")] dry_run: bool,
    #[mcp(trim, length(min = 1, max = 8))] label: Option<String>,
    speed: Option<Speed>,
    id: Option<i64>,
    extra: Option<BTreeMap<String, Value>>,
) -> Value {
    json!({ "lines": lines, "dry_run": dry_run, "label": label, "speed": speed, "id": id, "extra": extra })
}

fn orders() -> Registry {
    tools![submit_order]
}

async fn problems(arguments: Value) -> Vec<String> {
    let message = refusal(client(orders()).call("submit_order", arguments).await, InvalidInput);
    message.lines().skip(1).map(|line| line[2..].to_owned()).collect()
}

async fn raw(arguments: &str) -> String {
    let message = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"submit_order"{arguments}}}}}"#
    );
    post(message).to(&server(orders())).await.said().to_owned()
}

#[tokio::test]
async fn every_fault_comes_at_once_with_its_path() {
    let mut lines = vec![json!({ "quantity": 1 }); 8];
    lines[3]["quantity"] = 120.into();
    lines[7]["notes"] = "x".into();
    let error = client(orders()).call("submit_order", json!({ "lines": lines })).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "INVALID_INPUT: 2 problems. Fix them and call submit_order again.\n\
         - lines[3].quantity: expected an integer from 1 to 99, got 120\n\
         - lines[7].notes: unknown key; did you mean \"note\"?"
    );
}

#[tokio::test]
async fn each_slip_gets_the_right_form() {
    for (arguments, expected) in [
        (json!({ "dryRun": true }), r#"dryRun: unknown key; did you mean "dry_run"?"#),
        (
            json!({ "lines": [{ "quantity": 1, "zzz": 1 }] }),
            r#"lines[0].zzz: unknown key; the keys here are "quantity", "note""#,
        ),
        (json!({ "lines": [{}] }), "lines[0].quantity: missing; expected an integer from 1 to 99"),
        (json!({ "lines": [[1, "a"]] }), "lines[0]: expected an object, got an array of 2 items"),
        (
            json!({ "speed": "Expres" }),
            r#"speed: expected one of "standard", "express", got "Expres"; did you mean "express"?"#,
        ),
        (
            json!({ "speed": { "express": null } }),
            r#"speed: expected one of "standard", "express", got an object of 1 key"#,
        ),
        (json!({ "id": "5" }), r#"id: expected an integer, got "5"; send 5 without quotes"#),
        (
            json!({ "id": "" }),
            r#"id: expected an integer, got ""; leave the key out if there is no value"#,
        ),
        (json!({ "id": 3.5 }), "id: expected an integer, got 3.5"),
        (
            json!({ "id": 1_i64 << 53 }),
            "id: expected an integer from -9007199254740991 to 9007199254740991, got 9007199254740992",
        ),
        (
            json!({ "dry_run": "false" }),
            r#"dry_run: expected true or false, got "false"; send false without quotes"#,
        ),
        (
            json!({ "lines": "[]" }),
            r#"lines: expected an array, got "[]"; send the JSON itself, not a string of it"#,
        ),
        (
            json!({ "label": 7 }),
            "label: expected a string of 1 to 8 characters, got 7; put it in quotes",
        ),
        (
            json!({ "label": "123456789" }),
            r#"label: expected a string of 1 to 8 characters, got "123456789" (9 characters)"#,
        ),
        (
            json!({ "test": true, "dry_run": true }),
            "dry_run: this key was sent twice; send it once",
        ),
        (
            json!({ "a\n- b": 1 }),
            r#"["a\n- b"]: unknown key; the keys here are "lines", "dry_run", "label", "speed", "id", "extra""#,
        ),
    ] {
        assert_eq!(problems(arguments).await, [expected]);
    }
}

#[tokio::test]
async fn values_are_normalised_before_serde_sees_them() {
    let arguments = json!({
        "lines": [{ "quantity": 3.0, "comment": "{\"a\":1}" }], "test": null, "label": "  é😀é😀é😀é😀 ", "speed": null,
        "toolCallId": "x", "wait_for_previous": true,
    });
    assert_eq!(
        client(orders()).call("submit_order", arguments).await.unwrap(),
        json!({
            "lines": [{ "quantity": 3, "note": "{\"a\":1}" }], "dry_run": false, "label": "é😀é😀é😀é😀",
            "speed": null, "id": null, "extra": null,
        })
    );
    for absent in ["", r#","arguments":null"#] {
        assert_has(raw(absent).await, r#""dry_run": false"#);
    }
    assert_has(&problems(json!({ "label": "   " })).await[0], "label: expected a string of 1");
}

#[tokio::test]
async fn host_keys_are_dropped_only_at_the_top_and_only_those_listed() {
    assert_has(
        &problems(json!({ "lines": [{ "quantity": 1, "toolCallId": 1 }] })).await[0],
        "unknown key",
    );
    let client = builder(orders()).ignored_arguments(["trace", "id"]).build().unwrap().client();
    assert_eq!(client.call("submit_order", json!({ "trace": 1, "id": 2 })).await.unwrap()["id"], 2);
    refusal(client.call("submit_order", json!({ "toolCallId": 1 })).await, InvalidInput);
}

#[tokio::test]
async fn a_repeated_key_is_refused_at_any_depth() {
    let many: String = (0..20).map(|n| format!(r#""k{n}":0,"#)).collect::<Vec<_>>().concat();
    for (arguments, path) in [
        (r#"{"id":1,"id":2}"#.to_owned(), "id"),
        (r#"{"id":null,"\u0069d":2}"#.into(), "id"),
        (r#"{"toolCallId":1,"lines":[{"quantity":1,"quantity":1}]}"#.into(), "lines[0].quantity"),
        (r#"{"extra":{"a":[{"b":1,"b":2}]}}"#.into(), "extra.a[0].b"),
        (format!(r#"{{"extra":{{{many}"k7":1}}}}"#), "extra.k7"),
    ] {
        assert_has(
            raw(&format!(r#","arguments":{arguments}"#)).await,
            &format!("- {path}: this key was sent twice"),
        );
    }
}

#[tokio::test]
async fn lenient_mode_reads_strings_by_the_shape_and_then_validates() {
    let client = builder(orders()).lenient().build().unwrap().client();
    let arguments = json!({ "id": "5", "dry_run": "true", "lines": r#"[{"quantity":"2","note":"7"}]"#, "speed": "", "label": "[1]" });
    let read = client.call("submit_order", arguments).await.unwrap();
    assert_eq!(
        read,
        json!({ "id": 5, "dry_run": true, "lines": [{ "quantity": 2, "note": "7" }], "speed": null, "label": "[1]", "extra": null })
    );
    for (lossy, problem) in [
        (json!({ "id": "5.5" }), "id: expected an integer, got 5.5"),
        (json!({ "id": "007" }), r#"id: expected an integer, got "007""#),
        (
            json!({ "lines": r#"[{"quantity":120}]"# }),
            "lines[0].quantity: expected an integer from 1 to 99, got 120",
        ),
        (json!({ "dry_run": "yes" }), "dry_run: expected true or false"),
    ] {
        assert_has(refusal(client.call("submit_order", lossy).await, InvalidInput), problem);
    }
}

#[tokio::test]
async fn a_report_is_bounded_whatever_is_sent() {
    let long = "\u{1}😀".repeat(200);
    let lines = vec![json!({ &long: 1, "quantity": long }); 100];
    let error = client(orders())
        .call("submit_order", json!({ "lines": lines }))
        .await
        .unwrap_err()
        .to_string();
    assert!(
        error.len() < 4000
            && error.starts_with("INVALID_INPUT: 200 problems.")
            && error.ends_with(" more"),
        "{error}"
    );
}

#[derive(Deserialize, ToolInput)]
#[serde(try_from = "String")]
struct Pin;

impl TryFrom<String> for Pin {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Err(format!("{text} is no pin"))
    }
}

#[derive(Deserialize, ToolInput)]
#[expect(dead_code, reason = "only its validation matters")]
struct Login {
    #[mcp(secret, length(max = 5))]
    password: Option<String>,
    #[mcp(secret)]
    pin: Option<Pin>,
    #[mcp(secret, check = careless)]
    phrase: Option<String>,
    #[mcp(secret)]
    tokens: Option<BTreeMap<String, bool>>,
    #[mcp(check = nosy)]
    next: Option<Box<Self>>,
}

fn nosy(login: &Login) -> Result<(), String> {
    Err(format!("{:?} will not do", login.password))
}

fn careless(phrase: &str) -> Result<(), String> {
    Err(format!("{phrase:?} is too common"))
}

/// Signs in.
#[mcp_tool]
async fn sign_in(_login: Login) {}

#[tokio::test]
async fn a_secret_is_never_echoed_or_logged() {
    let log = Log::start();
    for login in [
        json!({ "password": "hunter2" }),
        json!({ "password": ["hunter2"] }),
        json!({ "pasword": "hunter2" }),
        json!({ "pin": "hunter2" }),
        json!({ "next": { "password": "hunte" } }),
        json!({ "phrase": "hunter2\"" }),
        json!({ "tokens": { "hunter2": "hunter2" } }),
        json!(r#"{"password":"hunter2"}"#),
    ] {
        let message = refusal(
            client(tools![sign_in]).call("sign_in", json!({ "login": login })).await,
            InvalidInput,
        );
        assert!(message.contains("- login") && !message.contains("hunte"), "{message}");
    }
    assert!(!log.text().contains("hunter"));
}
