//! Whatever a request makes the server keep or copy is bounded.

use serde_json::json;
use toolcast::{Ask, ErrorCode, RateLimit, mcp_resource, mcp_tool, resources, tools};

use crate::support::{assert_has, builder, call, client, legacy, post, refusal, server};

/// Could ask.
#[mcp_tool(read_only)]
async fn wonder(_ask: Ask) {}

/// Needs a confirmation.
#[mcp_tool(consequential)]
async fn erase(_ids: Vec<u8>) {}

#[tokio::test]
async fn answers_count_against_the_memory_budget() {
    let answers = json!({ "x": vec![json!({ "": 0 }); 400_000] });
    let params = json!({ "name": "wonder", "inputResponses": answers });
    let reply = client(tools![wonder]).request("tools/call", params).await;
    assert_has(reply.to_string(), "too many values to hold in memory");
}

#[tokio::test]
async fn a_long_id_or_uri_is_refused_and_not_sent_back() {
    /// Any file.
    #[mcp_resource(uri = "file:///{name}")]
    async fn file(name: String) -> String {
        name
    }
    let server = builder(tools![]).resources(resources![file]).build().unwrap();
    let mut ping = legacy("ping", json!({}));
    ping["id"] = "x".repeat(256).into();
    assert_eq!(post(&ping).to(&server).await.json["id"], ping["id"]);
    ping["id"] = "x".repeat(257).into();
    let read =
        legacy("resources/read", json!({ "uri": format!("file:///{}", "x".repeat(20_000)) }));
    for (message, codes) in [(ping, (400, Some(-32600))), (read, (200, Some(-32602)))] {
        let answer = post(message).to(&server).await;
        assert_eq!(answer.codes(), codes);
        assert!(answer.text.len() < 200, "{}", answer.text);
    }
}

#[tokio::test]
async fn arguments_that_nobody_could_read_are_not_summarised() {
    let result =
        server(tools![erase]).client().call("erase", json!({ "ids": vec![1; 60_000] })).await;
    assert_has(refusal(result, ErrorCode::InvalidInput), "too much for a person");
}

#[tokio::test]
async fn a_trusted_proxy_that_names_no_client_is_a_crowd() {
    let limited = builder(tools![wonder]).rate_limit(RateLimit::per_minute(1));
    let server = limited.trusted_proxies(["10.0.0.5"]).build().unwrap();
    for (peer, second) in [("10.0.0.5", 200), ("10.0.0.6", 429)] {
        let send = async || post(call("wonder", json!({}))).from(peer).to(&server).await.status;
        assert_eq!([send().await, send().await], [200, second], "{peer}");
    }
}
