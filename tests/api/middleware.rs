//! `around`.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use toolcast::ErrorCode::{
    ConfirmRequired, Forbidden, Internal, InvalidInput, UpstreamUnavailable,
};
use toolcast::{
    Call, CallOutcome, Extension, Next, Progress, ServerBuilder, ToolError, mcp_resource, mcp_tool,
    resources, tools,
};

use crate::support::{assert_has, builder, get, legacy, post, refusal, request, until};

type Log = Arc<Mutex<Vec<String>>>;

/// Notes each call once it has ended.
fn logged(builder: ServerBuilder) -> (ServerBuilder, Log) {
    let log = Log::default();
    let lines = Arc::clone(&log);
    let builder = builder.around(move |call: Call, next: Next| {
        let lines = Arc::clone(&lines);
        async move {
            let asked = format!("{} {}", call.tool(), call.redacted_arguments());
            let outcome = next.run(call).await;
            let ended = match &outcome {
                Ok(output) => output.value().unwrap_or_default().to_string(),
                Err(error) => error.code().to_string(),
            };
            lines.lock().unwrap().push(format!("{asked} {ended}"));
            outcome
        }
    });
    (builder, log)
}

/// Signs in.
#[mcp_tool]
async fn sign_in(name: String, #[mcp(secret)] password: String) -> usize {
    name.len() + password.len()
}

/// Reports, waits, and fails.
#[mcp_tool]
async fn slow_write(progress: Progress) -> Result<(), ToolError> {
    progress.report(1, 2);
    tokio::time::sleep(Duration::from_millis(50)).await;
    Err(ToolError::conflict("Too late."))
}

/// Never ends.
#[mcp_tool(read_only)]
async fn slow_read() {
    std::future::pending::<()>().await;
}

/// Panics, once confirmed.
#[mcp_tool(consequential)]
fn explode() {
    panic!("boom");
}

/// A page.
#[mcp_resource(uri = "page://{number}")]
async fn page(number: u8) -> String {
    number.to_string()
}

#[tokio::test]
async fn it_sees_each_valid_call_on_every_surface_without_secrets() {
    let (builder, log) =
        logged(builder(tools![sign_in]).resources(resources![page]).plain_routes());
    let server = builder.build().unwrap();
    let arguments = json!({ "name": "ada", "password": "hunter2" });
    assert_eq!(server.client().call("sign_in", &arguments).await.unwrap()["result"], 10);
    refusal(server.client().call("sign_in", json!({})).await, InvalidInput);
    let message = legacy("tools/call", json!({ "name": "sign_in", "arguments": arguments }));
    post(&message).to(&server).await;
    post(&message).header("toolcast-surface", "page").to(&server).await;
    request("POST", "/api/mcp/tools/sign_in").json(&arguments).to(&server).await;
    let read = post(legacy("resources/read", json!({ "uri": "page://3" }))).to(&server).await;
    assert_eq!(read.json["result"]["contents"][0]["text"], "3");
    let seen = r#"sign_in {"name":"ada","password":"(hidden)"} 10"#;
    assert_eq!(*log.lock().unwrap(), [seen, seen, seen, seen, r#"page {"number":3} null"#]);
}

#[tokio::test]
async fn it_sees_the_true_end_of_a_streamed_call_and_of_one_whose_caller_has_left() {
    let outcomes = Arc::new(Mutex::new(Vec::new()));
    let recorded = Arc::clone(&outcomes);
    let (builder, log) = logged(builder(tools![slow_write, slow_read]));
    let server = builder
        .on_tool_call(move |call| recorded.lock().unwrap().push(call.outcome))
        .build()
        .unwrap();
    let message =
        legacy("tools/call", json!({ "name": "slow_write", "_meta": { "progressToken": 1 } }));
    let streamed = post(message).header("accept", "text/event-stream").to(&server).await;
    assert_has(&streamed.text, "notifications/progress");
    let client = server.client();
    for tool in ["slow_read", "slow_write"] {
        assert!(futures_util::poll!(Box::pin(client.call(tool, ()))).is_pending());
    }
    server.drain().await;
    assert_eq!(
        *log.lock().unwrap(),
        ["slow_write {} CONFLICT", "slow_read {} UPSTREAM_UNAVAILABLE", "slow_write {} CONFLICT"]
    );
    assert_eq!(outcomes.lock().unwrap()[1], CallOutcome::Cancelled);
}

#[tokio::test(start_paused = true)]
async fn it_sees_a_read_that_meets_its_deadline() {
    let (builder, log) = logged(builder(tools![slow_read]));
    refusal(builder.build().unwrap().client().call("slow_read", ()).await, UpstreamUnavailable);
    until(|| *log.lock().unwrap() == ["slow_read {} UPSTREAM_UNAVAILABLE"]).await;
}

#[tokio::test]
async fn it_runs_only_once_confirmed_and_a_panic_leaves_the_outcome_unknown() {
    let (builder, log) = logged(builder(tools![explode]));
    let client = builder.build().unwrap().client();
    let asked = client.call("explode", ()).await.unwrap();
    assert!(log.lock().unwrap().is_empty());
    let token = json!({ "confirmationToken": asked["confirmationToken"] });
    assert_has(
        refusal(client.call("explode", &token).await, Internal),
        "perhaps after the action took effect",
    );
    assert_eq!(*log.lock().unwrap(), ["explode {} INTERNAL"]);
    assert_has(refusal(client.call("explode", &token).await, ConfirmRequired), "no known outcome");
}

#[tokio::test]
async fn it_nests_refuses_and_hands_on_a_value_that_it_gets_back_whole() {
    /// Writes into what it was handed.
    #[mcp_tool]
    fn write(line: String, Extension(draft): Extension<Log>) {
        draft.lock().unwrap().push(line);
    }
    let (builder, log) = logged(builder(tools![write]));
    let committed = Arc::clone(&log);
    let builder = builder.around(move |call: Call, next: Next| {
        let committed = Arc::clone(&committed);
        async move {
            match call.redacted_arguments()["line"].as_str() {
                Some("no") => return Err(ToolError::forbidden("Not that.")),
                Some("boom") => panic!("boom"),
                _ => {}
            }
            let draft = Log::default();
            let output = next.run(call.with_extension(Arc::clone(&draft))).await?;
            committed.lock().unwrap().extend(Arc::into_inner(draft).unwrap().into_inner().unwrap());
            Ok(output)
        }
    });
    let client = builder.build().unwrap().client();
    assert_eq!(client.call("write", json!({ "line": "yes" })).await.unwrap(), "Done.");
    refusal(client.call("write", json!({ "line": "no" })).await, Forbidden);
    refusal(client.call("write", json!({ "line": "boom" })).await, Internal);
    assert_eq!(
        *log.lock().unwrap(),
        [
            "yes",
            r#"write {"line":"yes"} "Done.""#,
            r#"write {"line":"no"} FORBIDDEN"#,
            r#"write {"line":"boom"} INTERNAL"#
        ]
    );
}

#[tokio::test]
async fn a_write_whose_result_cannot_be_sent_still_succeeded() {
    /// Gives a map that JSON cannot hold.
    #[mcp_tool]
    async fn odd() -> std::collections::BTreeMap<Vec<u8>, Value> {
        [(vec![1], Value::Null)].into()
    }
    let (builder, log) = logged(builder(tools![odd]));
    assert_has(
        refusal(builder.build().unwrap().client().call("odd", ()).await, Internal),
        "was carried out",
    );
    assert_eq!(*log.lock().unwrap(), ["odd {} null"]);
}

/// Reports.
#[mcp_tool(read_only, cache = 60)]
async fn report() {}

#[tokio::test]
async fn no_shared_cache_gives_out_what_it_might_refuse() {
    let server = builder(tools![report]).around(|call, next: Next| next.run(call)).plain_routes();
    let answer = get("/api/mcp/tools/report").to(&server.build().unwrap()).await;
    assert_eq!(answer.header("cache-control"), Some("private, max-age=60"));
}

/// Pays.
#[mcp_tool(consequential)]
async fn pay_out() {}

#[tokio::test]
async fn its_failure_after_a_confirmed_write_invites_no_repeat() {
    let fail = async |call, next: Next| next.run(call).await.and(Err("the commit was lost".into()));
    let client = builder(tools![pay_out]).around(fail).build().unwrap().client();
    let token = client.call("pay_out", json!({})).await.unwrap()["confirmationToken"].take();
    let confirmed = || client.call("pay_out", json!({ "confirmationToken": token }));
    refusal(confirmed().await, Internal);
    assert_has(refusal(confirmed().await, ConfirmRequired), "no known outcome");
}
