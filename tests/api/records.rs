//! Who called.

use std::sync::{Arc, Mutex, mpsc};

use serde_json::json;
use toolcast::{CallOutcome, ErrorCode, Surface, mcp_tool, tools};

use crate::support::{Log, assert_has, builder, client, until};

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
            .map(|record| (record.tool, record.outcome, record.argument.as_deref()))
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
