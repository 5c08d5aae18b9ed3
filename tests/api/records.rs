//! Who called.

use std::sync::{Arc, Mutex, mpsc};

use serde_json::json;
use toolcast::{CallOutcome, ErrorCode, Surface, mcp_tool, tools};

use crate::support::{Log, assert_has, builder, call, client, post, until};

/// Counts.
#[mcp_tool(read_only)]
async fn count(#[mcp(range(max = 9))] to: u8) {
    tracing::info!("counting");
    if to == 0 {
        std::future::pending::<()>().await;
    }
}

/// Asks first.
#[mcp_tool(consequential)]
async fn erase() {}

#[tokio::test]
async fn each_call_is_recorded_without_its_arguments() {
    let records = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&records);
    let server = builder(tools![count, erase])
        .on_tool_call(|_| panic!("a broken hook"))
        .on_tool_call(move |record| seen.lock().unwrap().push(record.clone()));
    let client = server.build().unwrap().client().named("agent-one").in_page();
    for (tool, arguments) in [
        ("count", json!({ "to": 1 })),
        ("count", json!({ "private": 1, "to": 77 })),
        ("erase", json!({})),
    ] {
        drop(client.call(tool, arguments).await);
    }
    assert!(futures_util::poll!(Box::pin(client.call("count", json!({ "to": 0 })))).is_pending());
    until(|| records.lock().unwrap().len() == 4).await;
    let records = records.lock().unwrap();
    assert_eq!(
        records
            .iter()
            .map(|record| (&*record.tool, record.outcome, record.argument.as_deref()))
            .collect::<Vec<_>>(),
        [
            ("count", CallOutcome::Success, None),
            ("count", CallOutcome::Error(ErrorCode::InvalidInput), Some("to")),
            ("erase", CallOutcome::Asked, None),
            ("count", CallOutcome::Cancelled, None),
        ]
    );
    assert!(
        records
            .iter()
            .all(|record| record.agent == "agent-one" && record.surface == Surface::InPage)
    );
    assert!(!format!("{records:?}").contains("private"));
}

#[tokio::test]
async fn a_stuck_hook_delays_nothing_and_its_losses_are_counted() {
    let (_never, stuck) = mpsc::channel::<()>();
    let server = builder(tools![count]).on_tool_call(move |_| _ = stuck.recv()).build().unwrap();
    for _ in 0..4200 {
        server.client().call("count", json!({ "to": 1 })).await.unwrap();
    }
    assert!((103..=104).contains(&server.dropped_records()));
}

#[tokio::test]
async fn a_call_is_a_span_with_the_conventional_names() {
    let log = Log::start();
    client(tools![count]).call("count", json!({ "to": 1 })).await.unwrap();
    for attribute in [
        "otel.name=tools/call count",
        r#"mcp.method.name="tools/call""#,
        r#"gen_ai.tool.name="count""#,
        r#"gen_ai.operation.name="execute_tool""#,
    ] {
        assert_has(log.text(), attribute);
    }
}

#[tokio::test]
async fn records_are_flushed_by_drain_and_by_dropping_the_server() {
    for drains in [true, false] {
        let seen = Arc::new(Mutex::new(0));
        let counter = Arc::clone(&seen);
        let server = builder(tools![count]).on_tool_call(move |_| {
            std::thread::sleep(std::time::Duration::from_millis(1));
            *counter.lock().unwrap() += 1;
        });
        let server = server.build().unwrap();
        for _ in 0..300 {
            server.client().call("count", json!({ "to": 1 })).await.unwrap();
        }
        if drains {
            server.drain().await;
            assert_eq!(server.dropped_records(), 0);
        } else {
            drop(server);
        }
        assert_eq!(*seen.lock().unwrap(), 300);
    }
}

#[tokio::test]
async fn records_that_a_stuck_hook_never_takes_are_counted_at_the_end() {
    let (_never, stuck) = mpsc::channel::<()>();
    let server = builder(tools![count]).on_tool_call(move |_| _ = stuck.recv()).build().unwrap();
    for _ in 0..3 {
        server.client().call("count", json!({ "to": 1 })).await.unwrap();
    }
    server.drain().await;
    assert_eq!(server.dropped_records(), 3);
}

#[tokio::test]
async fn calls_that_are_turned_away_are_counted_and_not_reported_one_by_one() {
    let counts = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&counts);
    let limit = toolcast::RateLimit::new(1, std::time::Duration::from_hours(1));
    let server = builder(tools![count]).rate_limit(limit).on_tool_call(move |record| {
        if record.outcome == CallOutcome::Error(ErrorCode::RateLimited) {
            seen.lock().unwrap().push(record.count);
        }
    });
    let server = server.build().unwrap();
    for _ in 0..=5000 {
        post(call("count", json!({ "to": 1 }))).from("203.0.113.1").to(&server).await;
    }
    until(|| counts.lock().unwrap().iter().sum::<u64>() == 5000).await;
    assert!(counts.lock().unwrap().len() < 50);
}
