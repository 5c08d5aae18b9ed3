//! Progress over HTTP.

use std::sync::Arc;

use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio::sync::Notify;
use toolcast::{Cancellation, Progress, Server, State, mcp_tool, tools};
use tower::ServiceExt;

use crate::support::{Sent, builder, legacy, post};

/// Reports these steps.
#[mcp_tool(read_only)]
async fn steps(done: Vec<f64>, progress: Progress) -> &'static str {
    for done in done {
        progress.report_with(done, 9_usize, "on\nit");
    }
    "finished"
}

/// Reports once, and waits for its caller to go.
#[mcp_tool]
async fn waits(progress: Progress, cancellation: Cancellation, told: State<Arc<Notify>>) {
    progress.report(1, None);
    cancellation.cancelled().await;
    told.notify_one();
}

fn reporter() -> (Server, Arc<Notify>) {
    let told = Arc::new(Notify::new());
    (builder(tools![steps, waits]).state(Arc::clone(&told)).build().unwrap(), told)
}

fn sent(name: &str, arguments: Value, token: Value, accept: &str) -> Sent {
    post(legacy(
        "tools/call",
        json!({ "name": name, "arguments": arguments, "_meta": { "progressToken": token } }),
    ))
    .header("accept", accept)
}

const BOTH: &str = "application/json, text/event-stream";

#[tokio::test]
async fn a_reply_is_a_stream_only_if_the_client_asked_and_accepts_one() {
    let (server, done) = (reporter().0, json!({ "done": [1, 3, 2, 3, 4] }));
    let streamed = sent("steps", done.clone(), json!("t"), BOTH).to(&server).await;
    assert_eq!(
        (streamed.header("content-type"), streamed.header("x-accel-buffering")),
        (Some("text/event-stream"), Some("no"))
    );
    let events: Vec<Value> = streamed
        .text
        .split_terminator("\n\n")
        .map(|event| serde_json::from_str(&event["data: ".len()..]).unwrap())
        .collect();
    assert_eq!(
        events[0]["params"],
        json!({ "progressToken": "t", "progress": 1.0, "total": 9.0, "message": "on\nit" })
    );
    assert_eq!(
        events.iter().map(|event| event["params"]["progress"].as_f64()).collect::<Vec<_>>(),
        [Some(1.0), Some(3.0), Some(4.0), None]
    );
    assert_eq!(events[3]["result"]["content"][0]["text"], "finished");
    for (token, accept) in [
        (json!(null), BOTH),
        (json!(7), "*/*"),
        (json!(7), "application/json, text/event-stream;q=0"),
    ] {
        assert_eq!(sent("steps", done.clone(), token, accept).to(&server).await.said(), "finished");
    }
}

#[tokio::test]
async fn reports_that_nobody_reads_are_dropped() {
    let flood = json!({ "done": (0..50_000).collect::<Vec<_>>() });
    let streamed = sent("steps", flood, json!(1), BOTH).to(&reporter().0).await;
    assert!(streamed.text.matches("data: ").count() < 100 && streamed.text.contains("finished"));
}

#[tokio::test]
async fn reports_arrive_early_and_closing_the_stream_cancels() {
    let (server, told) = reporter();
    let mut body =
        server.oneshot(sent("waits", json!({}), json!(1), BOTH).build()).await.unwrap().into_body();
    assert!(body.frame().await.unwrap().unwrap().into_data().unwrap().starts_with(b"data: "));
    drop(body);
    told.notified().await;
}
