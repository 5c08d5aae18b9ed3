//! The endpoint: both eras, mirrored headers, and messages that are broken or too large.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use serde::Deserialize;
use serde_json::json;
use toolcast::{Server, ToolInput, mcp_tool, tools};

use crate::support::{
    MODERN, assert_has, builder, call, get, legacy, modern, post, request, server,
};

/// Adds two numbers.
#[mcp_tool(read_only)]
async fn add(a: i32, b: i32) -> i32 {
    a + b
}

#[derive(Deserialize, ToolInput)]
#[expect(dead_code, reason = "only its headers matter")]
struct Place {
    #[mcp(header = "Floor")]
    floor: Option<i32>,
    #[mcp(header = "Indoors")]
    indoors: Option<bool>,
}

/// Is routed by its headers.
#[mcp_tool]
async fn routed(
    #[mcp(header = "Region", alias = "zone")] _region: Option<String>,
    _place: Option<Place>,
) {
}

fn adder() -> Server {
    server(tools![add, routed])
}

fn sum() -> serde_json::Value {
    json!({ "name": "add", "arguments": { "a": 1, "b": 2 } })
}

#[tokio::test]
async fn the_legacy_era_shakes_hands() {
    let server = adder();
    for (asked, agreed) in [
        ("2024-11-05", "2024-11-05"),
        ("2025-06-18", "2025-06-18"),
        ("2025-11-25", "2025-11-25"),
        (MODERN, "2025-11-25"),
        ("1999", "2025-11-25"),
    ] {
        let answer =
            post(legacy("initialize", json!({ "protocolVersion": asked }))).to(&server).await;
        let info = json!({ "name": "com.example/test", "version": "0.1.0", "description": "A server under test." });
        assert_eq!(
            answer.json["result"],
            json!({ "protocolVersion": agreed, "capabilities": { "tools": {} }, "serverInfo": info })
        );
        assert!(answer.header("mcp-session-id").is_some());
    }
    assert_eq!(
        post(legacy("ping", json!(null))).to(&server).await.text,
        r#"{"jsonrpc":"2.0","id":1,"result":{}}"#
    );
    let bare = post(r#"{"jsonrpc":"2.0","id":"a\"b","method":"tools/list"}"#).to(&server).await;
    assert_eq!(
        (bare.json["id"].as_str(), bare.json["result"].as_object().unwrap().len()),
        (Some("a\"b"), 1)
    );
    assert_eq!(
        post(legacy("tools/list", json!({ "cursor": null, "_meta": null }))).to(&server).await.json
            ["result"],
        bare.json["result"]
    );
    assert_eq!(post(legacy("nothing", json!({}))).to(&server).await.codes(), (200, Some(-32601)));
}

#[tokio::test]
async fn the_modern_era_marks_each_result() {
    let server = adder();
    let discovered =
        post(modern("server/discover", json!({}))).to(&server).await.json["result"].take();
    assert_eq!(
        discovered["supportedVersions"],
        json!([MODERN, "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"])
    );
    assert_eq!(discovered["capabilities"], json!({ "tools": {} }));
    let listed = post(modern("tools/list", json!({}))).to(&server).await.json["result"].take();
    let called = post(modern("tools/call", sum())).to(&server).await.json["result"].take();
    for result in [&discovered, &listed, &called] {
        assert_eq!(result["resultType"], "complete");
        assert_eq!(
            result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"],
            "com.example/test"
        );
    }
    for cacheable in [discovered, listed] {
        assert_eq!(
            (&cacheable["ttlMs"], &cacheable["cacheScope"], cacheable.get("nextCursor")),
            (&json!(300_000), &json!("public"), None)
        );
    }
    assert_eq!(
        (called.get("ttlMs"), &called["structuredContent"]),
        (None, &json!({ "result": 3 }))
    );
}

#[tokio::test]
async fn the_modern_era_has_its_own_errors_and_statuses() {
    let server = adder();
    for method in [
        "initialize",
        "ping",
        "prompts/list",
        "resources/read",
        "completion/complete",
        "subscriptions/listen",
    ] {
        assert_eq!(
            post(modern(method, json!({}))).to(&server).await.codes(),
            (404, Some(-32601)),
            "{method}"
        );
    }
    let list = || post(legacy("tools/list", json!({})));
    assert_eq!(
        list().header("mcp-protocol-version", MODERN).to(&server).await.codes(),
        (400, Some(-32602))
    );
    let incapable = legacy(
        "tools/list",
        json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": MODERN } }),
    );
    assert_eq!(post(incapable).to(&server).await.codes(), (400, Some(-32602)));
    let future = list().header("mcp-protocol-version", "2099-01-01").to(&server).await;
    assert_eq!(
        (future.codes(), &future.json["error"]["data"]["requested"], &future.json["id"]),
        ((400, Some(-32022)), &json!("2099-01-01"), &json!(1))
    );
    assert_eq!(
        post(modern("tools/list", json!({ "cursor": "x" }))).to(&server).await.codes().1,
        Some(-32602)
    );
}

#[tokio::test]
async fn an_unknown_tool_gets_the_nearest_name() {
    let answer = post(call("Add", json!({}))).to(&adder()).await;
    assert_eq!(
        answer.json["error"],
        json!({ "code": -32602, "message": r#"Unknown tool "Add"; did you mean "add"?"# })
    );
}

#[tokio::test]
async fn a_mirror_that_disagrees_is_refused_in_either_era() {
    let server = adder();
    for message in [modern("tools/call", sum()), legacy("tools/call", sum())] {
        for (name, value, status) in [
            ("mcp-method", "tools/call", 200),
            ("mcp-method", "Tools/Call", 400),
            ("mcp-name", "add", 200),
            ("mcp-name", "routed", 400),
            ("mcp-name", "=?base64?YWRk?=", 200),
            ("mcp-name", "=?BASE64?YWRk?=", 400),
            ("mcp-name", "=?base64?YWR?=", 400),
        ] {
            let answer = post(&message).header(name, value).to(&server).await;
            assert_eq!(
                answer.codes(),
                (status, (status == 400).then_some(-32020)),
                "{name}: {value}"
            );
        }
        assert_eq!(
            post(&message)
                .also("mcp-name", "add")
                .also("mcp-name", "routed")
                .to(&server)
                .await
                .status,
            400
        );
    }
    let older = post(modern("tools/call", sum())).header("mcp-protocol-version", "2025-11-25");
    assert_eq!(older.to(&server).await.codes(), (400, Some(-32020)));
}

#[tokio::test]
async fn argument_mirrors_are_checked_like_the_others() {
    let server = adder();
    assert_eq!(
        server.client().list_tools().await[1]["inputSchema"]["properties"]["region"]["x-mcp-header"],
        "Region"
    );
    for (arguments, name, value, status) in [
        (json!({ "region": "eu" }), "region", "eu", 200),
        (json!({ "region": "eu" }), "region", "us", 400),
        (json!({ "zone": "eu" }), "region", "us", 400),
        (json!({}), "region", "eu", 400),
        (json!({ "region": "é" }), "region", "=?base64?w6k=?=", 200),
        (json!({ "region": "é" }), "region", "é", 400),
        (json!({ "place": { "floor": 42 } }), "floor", "42.0", 200),
        (json!({ "place": { "floor": 42 } }), "floor", "43", 400),
        (json!({ "place": { "indoors": true } }), "indoors", "true", 200),
        (json!({ "place": { "indoors": true } }), "indoors", "True", 400),
    ] {
        let answer = post(call("routed", arguments))
            .header(&format!("mcp-param-{name}"), value)
            .to(&server)
            .await;
        assert_eq!(answer.status, status, "{name}: {value}");
    }
}

#[tokio::test]
async fn strict_headers_require_each_mirror_of_modern_requests_only() {
    let server = builder(tools![routed]).strict_headers(true).build().unwrap();
    let params =
        json!({ "name": "routed", "arguments": { "region": "eu", "place": { "floor": null } } });
    let all = [
        ("mcp-protocol-version", MODERN),
        ("mcp-method", "tools/call"),
        ("mcp-name", "routed"),
        ("mcp-param-region", "eu"),
    ];
    for omitted in 0..=all.len() {
        let sent = all.iter().enumerate().filter(|(index, _)| *index != omitted);
        let sent = sent
            .fold(post(modern("tools/call", params.clone())), |sent, (_, (name, value))| {
                sent.header(name, value)
            });
        assert_eq!(
            sent.to(&server).await.codes(),
            if omitted < all.len() { (400, Some(-32020)) } else { (200, None) }
        );
    }
    assert_eq!(post(legacy("tools/call", params)).to(&server).await.status, 200);
}

#[tokio::test]
async fn broken_messages_get_the_right_error() {
    let server = adder();
    for (message, code, has_id) in [
        ("", -32700, false),
        ("{", -32700, false),
        ("{} {}", -32700, false),
        (r#"{"a":"\ud80"}"#, -32700, false),
        (r#"{"a":1e999}"#, -32700, false),
        ("7", -32600, false),
        ("[]", -32600, false),
        (r#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#, -32600, false),
        (r#"{"id":1,"method":"ping"}"#, -32600, true),
        (r#"{"jsonrpc":"2.0","id":1}"#, -32600, true),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, false),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, -32600, false),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/list"}"#, -32600, true),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add","name":"routed"}}"#,
            -32600,
            true,
        ),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}"#, -32602, true),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add","arguments":[1]}}"#,
            -32602,
            true,
        ),
    ] {
        let answer = post(message).to(&server).await;
        assert_eq!(
            (answer.codes(), answer.json.get("id").is_some()),
            ((400, Some(code)), has_id),
            "{message}"
        );
    }
    assert_has(post("[]").to(&server).await.text, "Batches");
    assert_eq!(
        post("").body(vec![b'"', 0xff, b'"']).to(&server).await.codes(),
        (400, Some(-32700))
    );
    assert_eq!(
        post(format!("\u{feff}{:#}\r\n", legacy("ping", json!({})))).to(&server).await.codes(),
        (200, None)
    );
}

#[tokio::test]
async fn size_and_depth_have_settable_limits() {
    let message = legacy("ping", json!({})).to_string();
    let ping = |size: usize| " ".repeat(size - message.len()) + &message;
    let nested = |depth: usize| {
        format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"ping","x":{}{}}}"#,
            "[".repeat(depth - 1),
            "]".repeat(depth - 1)
        )
    };
    for (server, size, depth) in [
        (adder(), 4 << 20, 64),
        (builder(tools![]).max_body_bytes(900).max_depth(200).build().unwrap(), 900, 200),
    ] {
        assert_eq!(post(ping(size)).to(&server).await.status, 200);
        assert_eq!(post(ping(size + 1)).to(&server).await.status, 413);
        assert_eq!(post(nested(depth)).to(&server).await.status, 200);
        assert_has(
            post(nested(depth + 1)).to(&server).await.text,
            &format!("nested more than {depth} deep"),
        );
    }
    let endless = futures_util::stream::repeat(Ok::<_, Infallible>(Bytes::from(vec![b' '; 4096])));
    assert_eq!(post("").body(Body::from_stream(endless)).to(&adder()).await.status, 413);
}

#[tokio::test]
async fn the_chunks_of_a_body_are_let_go_as_they_come() {
    // A chunk can pin a far larger buffer, so keeping them would get round the limit.
    let (message, buffer) = (legacy("ping", json!({})).to_string(), Arc::<[u8]>::from(*b" "));
    let padding = (0..50).map(move |_| {
        assert!(Arc::strong_count(&buffer) <= 2);
        Bytes::from_owner(Arc::clone(&buffer))
    });
    let chunks = [Bytes::from(message)].into_iter().chain(padding).map(Ok::<_, Infallible>);
    let body = Body::from_stream(futures_util::stream::iter(chunks));
    assert_eq!(post("").body(body).to(&adder()).await.codes(), (200, None));
}

#[tokio::test]
async fn http_is_answered_as_real_clients_need() {
    let app = adder().router();
    let ping = legacy("ping", json!({}));
    for accept in ["*/*", "application/json", "text/event-stream, application/json"] {
        assert_eq!(
            post(&ping).header("accept", accept).to(&app).await.header("content-type"),
            Some("application/json")
        );
    }
    assert_eq!(
        post(&ping).header("content-type", "Application/JSON; charset=utf-8").to(&app).await.status,
        200
    );
    for simple in [
        "text/plain",
        "text/plain; x=application/json",
        "application/x-www-form-urlencoded",
        "multipart/form-data",
    ] {
        assert_eq!(post(&ping).header("content-type", simple).to(&app).await.status, 415);
    }
    assert_eq!(request("POST", "/api/mcp").body(ping.to_string()).to(&app).await.status, 415);
    let notified =
        post(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).to(&app).await;
    assert_eq!((notified.status.as_u16(), &*notified.text), (202, ""));
    assert_eq!(request("POST", "/api/mcp/").json(&ping).to(&app).await.status, 200);

    let guarded = builder(tools![])
        .path("/mcp/")
        .authenticate(async |_| panic!("asked too early"))
        .build()
        .unwrap();
    for method in ["GET", "DELETE"] {
        let answer = request(method, "/mcp").to(&guarded).await;
        assert_eq!((answer.status.as_u16(), answer.header("allow")), (405, Some("POST, OPTIONS")));
    }
    assert_eq!(request("OPTIONS", "/mcp").to(&guarded).await.status, 204);
    assert_eq!(post(&ping).to(&guarded).await.status, 404);
}

#[tokio::test]
async fn the_endpoint_can_be_at_the_root() {
    let server = builder(tools![]).path("/").base_url("https://mcp.example").build().unwrap();
    let app = server.router();
    assert_eq!(
        request("POST", "/").json(legacy("ping", json!({}))).to(&app).await.json["result"],
        json!({})
    );
    for card in ["/server-card", "/.well-known/mcp-server-card"] {
        assert_eq!(get(card).to(&app).await.json["remotes"][0]["url"], "https://mcp.example/");
    }
    assert_eq!(get("/.well-known/oauth-protected-resource").to(&app).await.status, 404);
    assert_has(server.page_script().to_string(), r#"data-toolcast="/webmcp.js""#);
}

#[tokio::test]
async fn half_a_surrogate_pair_is_read_as_the_replacement_character() {
    /// Returns its argument.
    #[toolcast::mcp_tool]
    async fn repeat(text: String) -> String {
        text
    }
    let server = builder(tools![repeat]).build().unwrap();
    for (sent, read) in [
        (r"cut \ud83d", "cut \u{fffd}"),
        (r"\uDE00\ud83d\ud83d\ude00\n", "\u{fffd}\u{fffd}😀\n"),
        (r"\\ud83d \ud83d\u0041", "\\ud83d \u{fffd}A"),
    ] {
        let message = call("repeat", json!({ "text": "TEXT" })).to_string().replace("TEXT", sent);
        assert_eq!(post(message).to(&server).await.said(), read);
    }
}

#[tokio::test]
async fn a_message_that_cannot_be_parsed_is_still_answered_with_its_id() {
    let server = builder(tools![]).build().unwrap();
    let deep = format!("{}{}", "[".repeat(99), "]".repeat(99));
    for params in [&deep, "1e999", r#"{"id":3,"a":"}\",\"id\":4,", oops}"#] {
        let message = format!(r#"{{"method":"ping","params":{params}, "id" : "a b" }}"#);
        let answer = post(message).to(&server).await;
        assert_eq!((answer.status.as_u16(), &answer.json["id"]), (400, &json!("a b")), "{params}");
    }
}
