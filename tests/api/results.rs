//! What a tool returns, and how a failure reaches the model.

use std::collections::BTreeMap;
use std::io;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolcast::ErrorCode::{Internal, InvalidInput, NotFound, UpstreamUnavailable};
use toolcast::{BoxError, Content, IntoToolError, ToolError, mcp_tool, tools};

use crate::support::{Log, assert_has, builder, call, post, refusal, server};

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Receipt {
    id: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    note: Option<String>,
}

/// Returns a struct.
#[mcp_tool]
async fn receipt() -> io::Result<Receipt> {
    Ok(Receipt { id: 7, warnings: Vec::new(), note: None })
}

/// Returns a list.
#[mcp_tool]
async fn numbers() -> Vec<i64> {
    vec![1, 2]
}

/// Returns what it is given.
#[mcp_tool(read_only)]
async fn echo(value: Value) -> Value {
    value
}

#[tokio::test]
async fn a_structured_result_goes_out_twice_and_fits_an_open_schema() {
    let server = server(tools![receipt, numbers, echo]);
    let result = post(call("receipt", json!({}))).to(&server).await.json["result"].take();
    let text = "{\n  \"id\": 7,\n  \"note\": null\n}";
    assert_eq!(
        result,
        json!({ "content": [{ "type": "text", "text": text }], "structuredContent": { "id": 7, "note": null } })
    );
    let listed = server.client().list_tools().await;
    assert_eq!(
        listed[0]["outputSchema"],
        json!({
            "type": "object",
            "properties": {
                "id": { "type": "integer", "minimum": 0, "maximum": u32::MAX },
                "warnings": { "type": "array", "items": { "type": "string" } },
                "note": { "type": ["string", "null"] },
            },
            "required": ["id", "note"],
        })
    );
    assert_eq!(listed[1]["outputSchema"]["properties"]["result"]["type"], "array");
    assert_eq!(listed[2].get("outputSchema"), None);
    let wrapped = post(call("numbers", json!({}))).to(&server).await;
    assert_eq!(wrapped.json["result"]["structuredContent"], json!({ "result": [1, 2] }));
    assert_eq!(serde_json::from_str::<Value>(wrapped.said()).unwrap(), json!({ "result": [1, 2] }));
}

fn random_json(rng: &mut fastrand::Rng, depth: u8) -> Value {
    let text = |rng: &mut fastrand::Rng| -> String {
        (0..rng.u8(..6))
            .map(|_| {
                rng.choice(['"', '\\', '{', ']', ',', ':', ' ', '\n', '\u{1}', 'é', '😀']).unwrap()
            })
            .collect()
    };
    match rng.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => Value::Null,
        1 => rng.i32(..).into(),
        2 => (rng.f64() * 1e-7).into(),
        3 => text(rng).into(),
        4 => (0..rng.u8(..4)).map(|_| random_json(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4)).map(|_| (text(rng), random_json(rng, depth - 1))).collect(),
    }
}

#[tokio::test]
async fn the_text_copy_is_what_serde_json_would_write() {
    let (pretty, compact) =
        (server(tools![echo]), builder(tools![echo]).compact_text().build().unwrap());
    for seed in 0..300 {
        let value = json!({ "v": random_json(&mut fastrand::Rng::with_seed(seed), 4) });
        let sent = call("echo", json!({ "value": value }));
        let answer = post(&sent).to(&pretty).await;
        assert_eq!(
            (answer.said(), &answer.json["result"]["structuredContent"]),
            (&*format!("{value:#}"), &value)
        );
        assert_eq!(post(&sent).to(&compact).await.said(), value.to_string());
    }
}

#[tokio::test]
async fn raw_json_cannot_break_a_line() {
    /// Returns text that it never parsed.
    #[mcp_tool]
    async fn raw() -> Box<RawValue> {
        RawValue::from_string("{\r\n\t\"a\" : [ 1 ]\n}".into()).unwrap()
    }
    let answer = post(call("raw", json!({}))).to(&server(tools![raw])).await;
    assert!(!answer.text.contains(['\n', '\r']));
    assert_eq!(answer.said(), "{\n  \"a\": [\n    1\n  ]\n}");
}

/// Returns every kind of block.
#[mcp_tool]
async fn blocks() -> Vec<Content> {
    vec![
        Content::image([1, 2, 3], "image/png"),
        Content::audio([4], "audio/wav"),
        Content::resource_link("notes://a", "A"),
        Content::text_resource("notes://b", "text/plain", "B"),
        Content::binary_resource("notes://c", "application/pdf", [5]),
    ]
}

#[tokio::test]
async fn each_revision_gets_only_the_blocks_that_it_has() {
    let server = server(tools![blocks]);
    let content = async |version| {
        post(call("blocks", json!({})))
            .header("mcp-protocol-version", version)
            .to(&server)
            .await
            .json["result"]["content"]
            .take()
    };
    assert_eq!(
        content("2025-06-18").await,
        json!([
            { "type": "image", "data": "AQID", "mimeType": "image/png" },
            { "type": "audio", "data": "BA==", "mimeType": "audio/wav" },
            { "type": "resource_link", "uri": "notes://a", "name": "A" },
            { "type": "resource", "resource": { "uri": "notes://b", "mimeType": "text/plain", "text": "B" } },
            { "type": "resource", "resource": { "uri": "notes://c", "mimeType": "application/pdf", "blob": "BQ==" } },
        ])
    );
    assert_eq!(content("2025-03-26").await[2], json!({ "type": "text", "text": "A: notes://a" }));
    assert_eq!(
        [&content("2025-03-26").await[1]["type"], &content("2024-11-05").await[1]["type"]],
        ["audio", "text"]
    );
}

const LEAK: &str = "postgres://app:hunter2@db";

#[derive(Serialize)]
struct SoldOut;

impl IntoToolError for SoldOut {
    fn into_tool_error(self) -> ToolError {
        ToolError::not_found("Sold out.")
    }
}

type Aliased<T> = Result<T, SoldOut>;

/// Fails in its own way.
#[mcp_tool]
async fn own() -> Aliased<Receipt> {
    Err(SoldOut)
}

/// Passes an error up.
#[mcp_tool]
async fn passed() -> Result<u8, ToolError> {
    Err(io::Error::other(LEAK))?
}

/// Returns a boxed error.
#[mcp_tool]
fn boxed() -> Result<(), BoxError> {
    Err(LEAK.into())
}

/// Returns a string as its error.
#[mcp_tool]
async fn stringly() -> Result<u8, String> {
    Err(LEAK.into())
}

/// Panics.
#[mcp_tool(read_only)]
async fn panics() {
    tokio::task::yield_now().await;
    panic!("{LEAK}");
}

/// Panics on its own thread.
#[mcp_tool]
fn panics_blocking() {
    panic!("{LEAK}");
}

/// Panics while it is validated.
#[mcp_tool]
async fn panics_in_check(#[mcp(check = explode, default = [])] _list: Vec<u8>) {}

fn explode(list: &[u8]) -> Result<(), String> {
    list.is_empty().then_some(()).ok_or_else(|| panic!("{LEAK}"))
}

/// Has a cause.
#[mcp_tool]
async fn caused() -> Result<(), ToolError> {
    Err(ToolError::upstream_unavailable("The till is offline.").with_cause(LEAK))
}

#[tokio::test]
async fn an_error_is_a_result_with_a_code_and_no_structured_part() {
    let answer = post(call("own", json!({}))).to(&server(tools![own])).await;
    let expected = json!({ "content": [{ "type": "text", "text": "NOT_FOUND: Sold out." }], "isError": true, "_meta": { "dev.toolcast/code": "NOT_FOUND" } });
    assert_eq!((answer.status.as_u16(), &answer.json["result"]), (200, &expected));
}

#[tokio::test]
async fn other_errors_and_panics_are_logged_and_masked() {
    let server = server(tools![
        passed,
        boxed,
        stringly,
        panics,
        panics_blocking,
        panics_in_check,
        caused,
        own
    ]);
    let client = server.client();
    for (name, code) in [
        ("passed", Internal),
        ("boxed", Internal),
        ("stringly", Internal),
        ("panics", Internal),
        ("panics_blocking", Internal),
        ("panics_in_check", Internal),
        ("caused", UpstreamUnavailable),
    ] {
        let (log, arguments) = (
            Log::start(),
            if name.ends_with("check") { json!({ "list": [1] }) } else { json!({}) },
        );
        let error = client.call(name, &arguments).await.unwrap_err();
        assert_eq!(error.code(), code);
        assert_has(format!("{error:?}"), LEAK);
        assert!(!post(call(name, arguments)).to(&server).await.text.contains("hunter2"));
        assert_has(log.text(), LEAK);
        assert_has(log.text(), name);
    }
    refusal(client.call("own", ()).await, NotFound);
}

/// Returns this many characters.
#[mcp_tool(read_only, budget = 40)]
async fn read(count: usize) -> BTreeMap<&'static str, String> {
    [("text", "é".repeat(count))].into()
}

/// Changes something, and returns this many characters.
#[mcp_tool]
async fn write(count: usize) -> String {
    "é".repeat(count)
}

/// Changes something, and returns what JSON cannot hold.
#[mcp_tool]
async fn unsendable() -> BTreeMap<Vec<u8>, u8> {
    [(vec![1], 1)].into()
}

#[tokio::test]
async fn a_budget_refuses_and_never_cuts() {
    let server = server(tools![read, write, unsendable]);
    let text = async |count: usize| {
        post(call("read", json!({ "count": count }))).to(&server).await.said().to_owned()
    };
    assert_eq!(text(24).await, format!("{{\n  \"text\": \"{}\"\n}}", "é".repeat(24)));
    assert_eq!(text(25).await, format!(r#"{{"text":"{}"}}"#, "é".repeat(25)));
    assert_eq!(text(29).await.chars().count(), 40);
    assert_has(
        refusal(server.client().call("read", json!({ "count": 30 })).await, InvalidInput),
        "41 characters, and at most 40",
    );

    assert!(server.client().call("write", json!({ "count": 100_000 })).await.is_ok());
    assert_has(
        refusal(server.client().call("write", json!({ "count": 100_001 })).await, Internal),
        "was carried out",
    );
    assert_has(refusal(server.client().call("unsendable", ()).await, Internal), "was carried out");
    let capped = builder(tools![read, write]).budget(5).build().unwrap().client();
    assert!(
        capped.call("write", json!({ "count": 6 })).await.is_err()
            && capped.call("read", json!({ "count": 6 })).await.is_ok()
    );
}
