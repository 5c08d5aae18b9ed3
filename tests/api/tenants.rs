//! One id in two tenants is two callers.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::json;
use toolcast::ErrorCode::{ConfirmRequired, InvalidInput, NotFound};
use toolcast::{
    Ask, Client, Cursor, Handle, HandleId, Handles, Page, Principal, RateLimit, ToolError,
    mcp_tool, tools,
};

use crate::support::{builder, call, client, post, refusal};

#[derive(Serialize, Deserialize)]
struct Row(u8);

impl HandleId for Row {
    const KIND: &'static str = "row";
}

/// Deletes.
#[mcp_tool(consequential)]
async fn delete() {}

/// Mints.
#[mcp_tool(read_only)]
async fn mint(own: bool, handles: Handles) -> Result<Handle<Row>, ToolError> {
    if own { handles.for_caller() } else { handles }.mint(&Row(1))
}

/// Opens.
#[mcp_tool(read_only)]
async fn open(row: Handle<Row>, handles: Handles) -> Result<u8, ToolError> {
    Ok(handles.open(&row)?.0)
}

/// Counts.
#[mcp_tool(read_only)]
async fn count(cursor: Cursor) -> Result<Page<u32>, ToolError> {
    cursor.page(0..)
}

/// Asks for roots.
#[mcp_tool(read_only)]
async fn roots(ask: Ask) -> Result<(), ToolError> {
    ask.roots("roots").map(drop)
}

fn person(tenant: Option<&str>, id: &str) -> Client {
    let principal = tenant.into_iter().fold(Principal::new(id), Principal::in_tenant);
    client(tools![delete, mint, open, count, roots])
        .signed_in(principal)
        .capabilities(json!({ "roots": {} }))
}

#[tokio::test]
async fn tokens_cursors_and_request_state_stay_in_their_tenant() {
    let own = person(Some("a"), "=7");
    let token =
        json!({ "confirmationToken": own.call("delete", ()).await.unwrap()["confirmationToken"] });
    let cursor = json!({ "cursor": own.call("count", ()).await.unwrap()["nextCursor"] });
    let asked = own.request("tools/call", json!({ "name": "roots" })).await;
    let answer = json!({ "name": "roots", "requestState": asked["result"]["requestState"], "inputResponses": { "roots": { "roots": [] } } });
    for (tenant, id) in
        [(Some("b"), "=7"), (None, "=7"), (Some("a="), "7"), (Some(""), "=7"), (Some("a"), "8")]
    {
        let other = own
            .clone()
            .signed_in(tenant.into_iter().fold(Principal::new(id), Principal::in_tenant));
        refusal(other.call("delete", &token).await, ConfirmRequired);
        refusal(other.call("count", &cursor).await, InvalidInput);
        assert_eq!(other.request("tools/call", &answer).await["error"]["code"], -32602);
    }
    assert_eq!(own.call("delete", &token).await.unwrap(), "Done.");
    assert_eq!(own.call("count", &cursor).await.unwrap()["hasMore"], true);
    assert_eq!(own.request("tools/call", &answer).await["result"]["content"][0]["text"], "Done.");
}

#[tokio::test]
async fn a_handle_opens_for_whom_it_was_minted() {
    let people = [(None, "7"), (None, "8"), (Some("a"), "7"), (Some("a"), "8"), (Some("b"), "7")];
    for (tenant, own, opens) in [
        (None, false, [true, true, true, true, true]),
        (None, true, [true, false, false, false, false]),
        (Some("a"), false, [false, false, true, true, false]),
        (Some("a"), true, [false, false, true, false, false]),
    ] {
        let minted = person(tenant, "7").call("mint", json!({ "own": own })).await.unwrap();
        for ((tenant, id), opens) in people.into_iter().zip(opens) {
            let opened = person(tenant, id).call("open", json!({ "row": minted["result"] })).await;
            let expected = if opens { Ok(json!({ "result": 1 })) } else { Err(NotFound) };
            assert_eq!(opened.map_err(|error| error.code()), expected, "{own} {tenant:?} {id}");
        }
    }
}

#[tokio::test]
async fn each_has_its_own_allowance_and_a_record_says_who_called() {
    let callers = Arc::new(Mutex::new(Vec::new()));
    let recorded = Arc::clone(&callers);
    let server = builder(tools![count]).rate_limit(RateLimit::per_minute(1));
    let server = server
        .on_tool_call(move |call| recorded.lock().unwrap().push(call.principal.clone()))
        .build()
        .unwrap();
    let principal = |tenant| Principal::new("7").in_tenant(tenant);
    for (tenant, status) in [("a", 200), ("b", 200), ("a", 429)] {
        let sent = post(call("count", json!({}))).from("203.0.113.9").extension(principal(tenant));
        assert_eq!(sent.to(&server).await.status, status);
    }
    server.drain().await;
    assert_eq!(*callers.lock().unwrap(), ["a", "b", "a"].map(|tenant| Some(principal(tenant))));
    assert!(!format!("{:?}", principal("a").with_data("hunter2")).contains("hunter2"));
}
