//! A legacy client's session id, its cancellations and its log level.

use std::sync::mpsc;

use serde_json::{Value, json};
use toolcast::{Caller, Log, Principal, mcp_tool, tools};

use crate::events::{Events, Session};
use crate::support::{builder, call, legacy, modern, post, server};

/// Says who calls.
#[mcp_tool(read_only)]
async fn who(caller: Caller) -> String {
    caller.source_tag()
}

/// Never ends.
#[mcp_tool(read_only)]
async fn hang() {
    std::future::pending::<()>().await;
}

/// Logs.
#[mcp_tool(read_only)]
async fn work(log: Log) {
    log.debug("debug");
    log.info("info");
    log.warning(json!({ "free": 0 }));
}

#[tokio::test]
async fn any_instance_reads_the_clients_name_from_its_id() {
    let first = Session::begin(&server(tools![who]), json!({})).await;
    assert_ne!(first.id, Session::begin(&first.server, json!({})).await.id);
    let (agents, recorded) = mpsc::channel();
    let other =
        builder(tools![who]).on_tool_call(move |record| agents.send(record.agent.clone()).unwrap());
    let session = Session { server: other.build().unwrap(), ..first };
    assert_eq!(
        session.send(call("who", json!({}))).await.said(),
        "localhost MCP who via Legacy Client"
    );
    assert_eq!(recorded.recv().unwrap(), "Legacy Client");
}

#[tokio::test]
async fn an_id_that_cannot_be_read_is_the_same_as_none() {
    let server = builder(tools![who]).rate_limit(None).build().unwrap();
    let session = Session::begin(&server, json!({})).await;
    let name =
        async |id: String| Session { id, ..session.clone() }.send(call("who", json!({}))).await;
    for id in
        ["", "0f8fad5b-d9cb-469f-a165-70867728950e", &session.id[..40], &"A".repeat(9000), "é"]
    {
        assert_eq!(name(id.into()).await.said(), "localhost MCP who via unknown");
    }
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let mut id = session.id.clone();
        let at = random.usize(..id.len());
        id.replace_range(
            at..random.usize(at..=id.len().min(at + 3)),
            &random.alphanumeric().to_string(),
        );
        assert!(name(id).await.said().starts_with("localhost MCP who via "));
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_is_cancelled_only_from_its_own_session() {
    let server = server(tools![hang]);
    let session = Session::begin(&server, json!({})).await;
    let strangers =
        [session.signed_in(Principal::new("eve")), Session::begin(&server, json!({})).await];
    for (from, id, is_cancelled) in [
        (&strangers[0], json!(1), false),
        (&strangers[1], json!(1), false),
        (&session, json!("1"), false),
        (&session, json!(1), true),
    ] {
        let params = json!({ "requestId": id });
        let cancel =
            json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
        let (mut stream, sent) =
            tokio::join!(biased; session.open(call("hang", json!({}))), from.send(cancel));
        assert_eq!((sent.status.as_u16(), stream.next().await.is_null()), (202, is_cancelled));
    }
}

async fn logged(mut stream: Events) -> Vec<Value> {
    let mut logged = Vec::new();
    while let mut message = stream.next().await
        && message["method"] == "notifications/message"
    {
        logged.push(message["params"].take());
    }
    logged
}

#[tokio::test]
async fn a_legacy_client_sets_its_level_once_and_a_modern_one_asks_each_time() {
    let server = server(tools![work]);
    let warning = json!({ "level": "warning", "data": { "free": 0 } });
    let (quiet, other) =
        (Session::begin(&server, json!({})).await, Session::begin(&server, json!({})).await);
    let set = |level| quiet.send(legacy("logging/setLevel", json!({ "level": level })));
    assert_eq!(set("warning").await.json["result"], json!({}));
    assert_eq!(set("loud").await.codes(), (200, Some(-32602)));
    assert_eq!(logged(quiet.open(call("work", json!({}))).await).await, [warning]);
    assert_eq!(logged(other.open(call("work", json!({}))).await).await.len(), 2);

    let at = |level: Value| {
        let meta = json!({ "io.modelcontextprotocol/logLevel": level });
        other.marks(post(modern("tools/call", json!({ "name": "work", "_meta": meta }))))
    };
    for (level, count) in [(json!(null), 0), (json!("debug"), 3), (json!("error"), 0)] {
        assert_eq!(logged(Events::of(at(level), &server).await).await.len(), count);
    }
    assert_eq!(at(json!(3)).to(&server).await.codes(), (200, Some(-32602)));
}

/// Logs much, and then what matters.
#[mcp_tool(read_only)]
async fn chatter(log: Log) {
    (0..200).for_each(|line| log.info(line));
    log.error("It broke.");
}

#[tokio::test]
async fn chatter_leaves_room_for_an_error() {
    let session = Session::begin(&server(tools![chatter]), json!({})).await;
    let logged = logged(session.open(call("chatter", json!({}))).await).await;
    assert_eq!((logged.len(), &logged[56]["data"]), (57, &json!("It broke.")));
}
