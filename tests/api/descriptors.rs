//! Icons, `_meta` and trace context.

use serde_json::{Value, json};
use toolcast::{Caller, Icon, mcp_prompt, mcp_resource, mcp_tool, prompts, resources, tools};

use crate::support::{Log, assert_has, builder, call, client, get, legacy, post, server};

const PNG: &str = "https://example.com/a.png";

/// Gives the request's `_meta`.
#[mcp_tool(read_only, icon = PNG, meta = json!({ "com.example/a": 1 }))]
async fn reflect(caller: Caller) -> Value {
    tracing::info!("reflecting");
    json!({ "meta": caller.meta(), "trace": caller.traceparent() })
}

/// A prompt.
#[mcp_prompt(icon = PNG, meta = json!({ "com.example/a": 1 }))]
async fn prompt() -> &'static str {
    ""
}

/// A resource.
#[mcp_resource(uri = "a://b", icon = PNG, meta = json!({ "com.example/a": 1 }))]
async fn resource() -> &'static str {
    ""
}

#[tokio::test]
async fn entries_and_the_server_have_icons_and_meta() {
    let icon = Icon::new(PNG).mime_type("image/png").size("48x48").dark();
    let server = builder(tools![reflect]).prompts(prompts![prompt]).resources(resources![resource]);
    let server = server
        .icon(icon)
        .meta(json!({ "com.example/b": 2 }))
        .version(format!("1.2.{}", 3))
        .instructions("Be brief.")
        .build()
        .unwrap();
    for list in ["tools", "prompts", "resources"] {
        let entry =
            &server.client().request(&format!("{list}/list"), json!({})).await["result"][list][0];
        assert_eq!(
            (&entry["icons"], &entry["_meta"]),
            (&json!([{ "src": PNG }]), &json!({ "com.example/a": 1 }))
        );
    }
    let icons =
        json!([{ "src": PNG, "mimeType": "image/png", "sizes": ["48x48"], "theme": "dark" }]);
    let old = &post(legacy("initialize", json!({}))).to(&server).await.json["result"];
    let new = &server.client().request("server/discover", json!({})).await["result"];
    let card = &get("/.well-known/mcp-server-card").to(&server).await.json;
    for (whole, identity) in [
        (old, &old["serverInfo"]),
        (new, &new["_meta"]["io.modelcontextprotocol/serverInfo"]),
        (card, card),
    ] {
        assert_eq!((&identity["icons"], &identity["version"]), (&icons, &json!("1.2.3")));
        assert_eq!(whole["_meta"]["com.example/b"], 2);
    }
    assert_eq!(old["instructions"], "Be brief.");
    assert_has(
        builder(tools![]).version("one").build().unwrap_err().to_string(),
        "semantic version",
    );
    assert_has(
        builder(tools![]).icon("/a.png").build().unwrap_err().to_string(),
        "not an absolute",
    );
}

#[tokio::test]
async fn a_tool_gets_the_requests_meta_and_its_span_the_traceparent() {
    const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let log = Log::start();
    let client = client(tools![reflect]);
    let traced = client.clone().meta("traceparent", TRACE).meta("com.example/locale", "de");
    let meta = json!({ "traceparent": TRACE, "com.example/locale": "de" });
    assert_eq!(traced.call("reflect", ()).await.unwrap(), json!({ "meta": meta, "trace": TRACE }));
    assert_has(log.text(), TRACE);
    let by_header = post(call("reflect", json!({})))
        .header("traceparent", TRACE)
        .to(&server(tools![reflect]))
        .await;
    assert_eq!(
        by_header.json["result"]["structuredContent"],
        json!({ "meta": {}, "trace": TRACE })
    );
    for broken in [
        "00-x\nforged line".into(),
        TRACE.to_uppercase(),
        TRACE.replace("b7ad6b7169203331", &"0".repeat(16)),
    ] {
        assert_eq!(
            client.clone().meta("traceparent", broken).call("reflect", ()).await.unwrap()["trace"],
            Value::Null
        );
    }
    let huge = client.meta("padding", "x".repeat(40_000)).call("reflect", ()).await;
    assert_has(huge.unwrap_err().message(), "`_meta` can have 32768 bytes at most");
}
