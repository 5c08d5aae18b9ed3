//! Questions to a legacy client, while its request is open.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use toolcast::{Ask, Principal, Server, ServerBuilder, State, ToolError, mcp_tool, tools};

use crate::events::{Events, Session};
use crate::support::{assert_has, builder, call};

/// Pays.
#[mcp_tool(consequential, rate_limit(calls = 4, seconds = 3600))]
async fn pay(runs: State<AtomicUsize>) -> &'static str {
    tokio::time::sleep(Duration::from_secs(40)).await;
    runs.fetch_add(1, Ordering::Relaxed);
    "paid"
}

/// Asks with any form.
#[mcp_tool(read_only)]
async fn fill(schema: Value, ask: Ask) -> Result<String, ToolError> {
    Ok(json!(ask.form_with_schema("form", "Fill it.", schema)?).to_string())
}

/// Sends the person somewhere.
#[mcp_tool(read_only)]
async fn visit(url: String, ask: Ask) -> Result<String, ToolError> {
    Ok(ask.url("page", "Go there.", &url)?.to_string())
}

/// Lets the model use tools.
#[mcp_tool(read_only)]
async fn think(ask: Ask) -> Result<String, ToolError> {
    Ok(ask.sample("idea", json!({ "messages": [], "maxTokens": 9, "tools": [] }))?.to_string())
}

fn served(with: impl FnOnce(ServerBuilder) -> ServerBuilder) -> (Server, impl Fn() -> usize) {
    let runs = Arc::<AtomicUsize>::default();
    let builder = builder(tools![pay, fill, visit, think]).state(Arc::clone(&runs));
    (with(builder).build().unwrap(), move || runs.load(Ordering::Relaxed))
}

async fn eliciting(server: &Server) -> Session {
    Session::begin(server, json!({ "elicitation": {} })).await
}

async fn asked_to_pay(session: &Session) -> (Events, Value) {
    let mut stream = session.open(call("pay", json!({}))).await;
    let question = stream.next().await;
    assert_eq!(question["method"], "elicitation/create");
    (stream, question)
}

fn accept(content: Value) -> Value {
    json!({ "result": { "action": "accept", "content": content } })
}

fn yes() -> Value {
    accept(json!({ "confirm": true }))
}

#[tokio::test(start_paused = true)]
async fn the_wait_takes_no_slot_no_deadline_and_no_second_call_of_the_allowance() {
    let (server, runs) = served(|it| it.max_calls_in_flight(1));
    let session = eliciting(&server).await;
    let mut waiting = Vec::new();
    for _ in 0..4 {
        waiting.push(asked_to_pay(&session).await);
    }
    tokio::time::sleep(Duration::from_mins(2)).await;
    for (stream, question) in &mut waiting {
        for _twice in 0..2 {
            session.answer(question, yes()).await;
        }
        assert_eq!(stream.said().await, "paid");
    }
    assert_eq!(runs(), 4);
}

#[tokio::test(start_paused = true)]
async fn anything_but_a_yes_runs_nothing_and_shows_no_token() {
    for response in [
        Some(json!({ "result": { "action": "decline" } })),
        Some(json!({ "result": { "action": "cancel" } })),
        Some(accept(json!({ "confirm": false }))),
        Some(accept(json!({ "confirm": "true" }))),
        Some(json!({ "result": 7 })),
        Some(json!({ "error": { "code": -32603, "message": "No window." } })),
        Some(json!({ "error": { "code": -32601 }, "result": yes()["result"] })),
        None,
    ] {
        let (server, runs) = served(|it| it);
        let session = eliciting(&server).await;
        let (mut stream, question) = asked_to_pay(&session).await;
        match &response {
            Some(response) => session.answer(&question, response.clone()).await,
            None => assert_eq!(stream.next().await["params"]["requestId"], question["id"]),
        }
        let said = stream.said().await;
        assert!(said.starts_with("CONFIRM_REQUIRED") && !said.contains("Token"), "{said}");
        session.answer(&question, yes()).await;
        server.drain().await;
        assert_eq!(runs(), 0, "{response:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_client_that_cannot_elicit_gets_the_token() {
    let (server, _) = served(|it| it);
    let session = eliciting(&server).await;
    let (mut stream, question) = asked_to_pay(&session).await;
    session.answer(&question, json!({ "error": { "code": -32601, "message": "?" } })).await;
    let token = stream.next().await["result"]["structuredContent"]["confirmationToken"].take();
    let confirmed = call("pay", json!({ "confirmationToken": token }));
    assert_eq!(session.open(confirmed).await.said().await, "paid");
    assert_has(
        session.send(call("pay", json!({}))).await.said(),
        "does not accept text/event-stream",
    );

    for capabilities in
        [json!({}), json!({ "sampling": {} }), json!({ "elicitation": { "url": {} } })]
    {
        let session = Session::begin(&served(|it| it).0, capabilities).await;
        assert_has(session.open(call("pay", json!({}))).await.said().await, "confirmationToken");
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_counts_only_from_the_caller_who_was_asked() {
    let (server, runs) = served(|it| it);
    let anonymous = eliciting(&server).await;
    let ada = || Principal::new("ada").in_tenant("acme");
    let (mut stream, question) = asked_to_pay(&anonymous.signed_in(ada())).await;
    for other in [
        anonymous.clone(),
        anonymous.signed_in(Principal::new("eve").in_tenant("acme")),
        anonymous.signed_in(Principal::new("ada").in_tenant("other")),
        eliciting(&server).await.signed_in(ada()),
    ] {
        other.answer(&question, yes()).await;
    }
    tokio::time::sleep(Duration::from_mins(1)).await;
    assert_eq!(runs(), 0);
    anonymous.signed_in(ada()).answer(&question, yes()).await;
    assert_eq!(stream.said().await, "paid");
}

#[tokio::test(start_paused = true)]
async fn a_yes_after_a_cancellation_or_a_hang_up_runs_nothing() {
    let (server, runs) = served(|it| it.max_streams_per_caller(1));
    let session = eliciting(&server).await;
    let (mut stream, question) = asked_to_pay(&session).await;
    assert_eq!(session.open(call("pay", json!({}))).await.status, 429);
    let params = json!({ "requestId": 1 });
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
    session.send(cancel.clone()).await;
    session.answer(&question, yes()).await;
    assert_eq!(stream.heard().await, ["the end"]);

    let (mut unanswered, _) = asked_to_pay(&session).await;
    session.send(cancel).await;
    assert_eq!(unanswered.heard().await, ["cancelled", "the end"]);

    let (stream, question) = asked_to_pay(&session).await;
    drop(stream);
    session.answer(&question, yes()).await;
    tokio::time::sleep(Duration::from_mins(1)).await;
    assert_eq!(runs(), 0);
}

#[tokio::test]
async fn a_form_from_a_schema_is_enforced_and_one_that_cannot_be_shown_is_never_sent() {
    let (server, _) = served(|it| it);
    let session = eliciting(&server).await;
    let form = |field| {
        call("fill", json!({ "schema": { "type": "object", "properties": { "size": field } } }))
    };
    let size = json!({ "type": "string", "oneOf": [{ "const": "s", "title": "Small" }] });
    for (last, end) in [("s", r#"{"size":"s"}"#), ("Small", "did not fit")] {
        let mut stream = session.open(form(size.clone())).await;
        let first = stream.next().await;
        assert_eq!(first["params"]["requestedSchema"]["properties"]["size"], size);
        session.answer(&first, accept(json!({ "size": "Small" }))).await;
        let again = stream.next().await;
        assert_has(again["params"]["message"].as_str().unwrap(), "size: expected");
        session.answer(&again, accept(json!({ "size": last }))).await;
        assert_has(stream.said().await, end);
    }
    for field in [
        json!({ "type": "object" }),
        json!({ "type": "array", "items": { "type": "string" } }),
        json!({ "type": "string", "writeOnly": true }),
    ] {
        assert_has(session.open(form(field)).await.said().await, "INTERNAL");
    }
}

#[tokio::test]
async fn pages_and_tools_go_only_to_a_client_that_declared_them_in_either_era() {
    let (server, _) = served(|it| it);
    let plain = json!({ "elicitation": {}, "sampling": {} });
    let able = json!({ "elicitation": { "url": {} }, "sampling": { "tools": {} } });
    let url = json!({ "url": "https://shop.example/pay" });
    for (name, arguments, needed, method) in [
        ("visit", &url, "elicitation", "elicitation/create"),
        ("think", &json!({}), "sampling", "sampling/createMessage"),
    ] {
        let legacy = async |capabilities: &Value| {
            Session::begin(&server, capabilities.clone())
                .await
                .open(call(name, arguments.clone()))
                .await
        };
        assert_has(legacy(&plain).await.said().await, &format!("lacks the capability {needed}."));
        let question = legacy(&able).await.next().await;
        assert_eq!(question["method"], method);
        assert_eq!(question["params"]["elicitationId"].is_string(), name == "visit");

        let modern = async |capabilities: &Value| {
            let client = server.client().capabilities(capabilities.clone());
            client.request("tools/call", json!({ "name": name, "arguments": arguments })).await
        };
        assert_eq!(
            modern(&plain).await["error"]["data"]["requiredCapabilities"],
            json!({ needed: able[needed] })
        );
        let asked = modern(&able).await["result"]["inputRequests"].to_string();
        assert!(asked.contains(method) && !asked.contains("elicitationId"), "{asked}");
    }
    let script = call("visit", json!({ "url": "javascript:alert(1)" }));
    assert_has(Session::begin(&server, able).await.open(script).await.said().await, "INTERNAL");
}

/// Asks two things under one key.
#[mcp_tool(read_only)]
async fn muddled(ask: Ask) -> Result<bool, ToolError> {
    Ok(ask.url("page", "This.", "https://a.example")?
        && ask.url("page", "That.", "https://b.example")?)
}

#[tokio::test]
async fn one_question_never_gets_anothers_answer() {
    let server = builder(tools![muddled]).build().unwrap();
    let session = Session::begin(&server, json!({ "elicitation": { "url": {} } })).await;
    let mut stream = session.open(call("muddled", json!({}))).await;
    session.answer(&stream.next().await, accept(json!(null))).await;
    assert_has(stream.said().await, "INTERNAL");
}
