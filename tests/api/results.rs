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

    assert_has(refusal(server.client().call("unsendable", ()).await, Internal), "was carried out");
    let capped = builder(tools![read, echo]).budget(5).build().unwrap().client();
    assert!(capped.call("echo", json!({ "value": { "a": 1 } })).await.is_err());
    assert!(capped.call("read", json!({ "count": 6 })).await.is_ok());
}

#[tokio::test]
async fn the_result_of_a_write_is_sent_whole_and_its_excess_logged() {
    let log = Log::start();
    let client = server(tools![write]).client();
    client.call("write", json!({ "count": 100_000 })).await.unwrap();
    assert!(!log.text().contains("over its budget"));
    assert_eq!(
        client.call("write", json!({ "count": 100_001 })).await.unwrap(),
        "é".repeat(100_001)
    );
    assert_has(log.text(), "over its budget");
}

#[tokio::test]
async fn an_error_over_the_budget_loses_its_middle_and_says_how_much() {
    /// Fails at length.
    #[mcp_tool(budget = 500)]
    async fn fail(count: usize) -> Result<(), ToolError> {
        Err(ToolError::not_found(format!("start{}end", "é".repeat(count))))
    }
    let server = server(tools![fail]);
    let said = async |count: usize| {
        post(call("fail", json!({ "count": count }))).to(&server).await.said().to_owned()
    };
    assert_eq!(said(481).await, format!("NOT_FOUND: start{}end", "é".repeat(481)));
    for count in [482, 270_000] {
        let text = said(count).await;
        let missing = count - text.matches('é').count();
        assert!(text.starts_with("NOT_FOUND: starté") && text.ends_with("éend"), "{text}");
        assert!((495..=500).contains(&text.chars().count()), "{text}");
        assert_has(text, &format!(" {missing} characters left out"));
    }
}

/// What a tool gives for the value, once that has been held to the tool's own `outputSchema`.
macro_rules! conforming {
    ($type:ty: $value:expr) => {{
        /// Returns it.
        #[mcp_tool]
        async fn give() -> $type {
            $value
        }
        let client = server(tools![give]).client();
        let schema = &client.list_tools().await[0]["outputSchema"];
        let judge = jsonschema::options().should_validate_formats(true).build(schema).unwrap();
        let result = client.call("give", ()).await.unwrap();
        assert!(schema["type"] == "object" && judge.is_valid(&result), "{result}\n{schema}");
        assert!(!judge.is_valid(&json!({ "result": [[true]] })), "{schema}");
        result
    }};
}

#[tokio::test]
async fn a_result_never_breaks_its_own_schema() {
    #[derive(Serialize, JsonSchema)]
    struct Promising {
        #[schemars(range(min = 1, max = 5))]
        stars: u8,
        #[schemars(email, length(min = 3), pattern("@"))]
        email: &'static str,
        ratios: Vec<f32>,
    }
    assert_eq!(conforming!(f64: f64::NAN), json!({ "result": null }));
    conforming!(Promising: Promising { stars: 0, email: "", ratios: vec![f32::INFINITY] });
    conforming!(url::Url: "https://example.com/a|b?c={d}".parse().unwrap());
    conforming!(chrono::NaiveDate: chrono::NaiveDate::MAX);
}

#[tokio::test]
async fn every_date_and_time_input_has_an_output_schema() {
    macro_rules! moments {
        ($($type:ty: $value:expr;)*) => {$(
            assert!(conforming!($type: $value)["result"].is_string());
            assert!(conforming!(io::Result<Option<Vec<$type>>>: Ok(Some(vec![$value])))["result"][0].is_string());
        )*};
    }
    moments! {
        chrono::DateTime<chrono::Utc>: chrono::DateTime::UNIX_EPOCH;
        chrono::DateTime<chrono::FixedOffset>: chrono::DateTime::UNIX_EPOCH.fixed_offset();
        chrono::NaiveDate: chrono::NaiveDate::MIN;
        chrono::NaiveTime: chrono::NaiveTime::MIN;
        chrono::NaiveDateTime: chrono::NaiveDateTime::MAX;
        jiff::Timestamp: jiff::Timestamp::MIN;
        jiff::civil::Date: jiff::civil::Date::MAX;
        jiff::civil::Time: jiff::civil::Time::MAX;
        jiff::civil::DateTime: jiff::civil::DateTime::MIN;
        time::Date: time::Date::MIN;
        time::Time: time::Time::MIDNIGHT;
        time::PrimitiveDateTime: time::PrimitiveDateTime::MAX;
        time::OffsetDateTime: time::OffsetDateTime::UNIX_EPOCH;
    }
}

#[tokio::test]
async fn deriving_a_schema_does_not_change_how_a_value_is_wrapped() {
    #[derive(Serialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Tagged {
        Sent,
    }
    #[derive(Serialize, JsonSchema)]
    enum Mixed {
        Nothing,
        Count(u8),
    }
    assert_eq!(conforming!(Tagged: Tagged::Sent), json!({ "kind": "Sent" }));
    assert_eq!(conforming!(Mixed: Mixed::Count(1)), json!({ "Count": 1 }));
    assert_eq!(conforming!(Mixed: Mixed::Nothing), json!({ "result": "Nothing" }));
    assert_eq!(conforming!(Option<Tagged>: Some(Tagged::Sent)), json!({ "kind": "Sent" }));
    assert_eq!(conforming!(Option<Receipt>: None), json!({ "result": null }));
    let receipt =
        conforming!(Option<Receipt>: Some(Receipt { id: 1, warnings: Vec::new(), note: None }));
    assert_eq!(receipt, json!({ "id": 1, "note": null }));
}
