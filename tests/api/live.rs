//! Replacing what a server serves while it runs.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::Notify;
use toolcast::ErrorCode::NotFound;
use toolcast::{
    Live, Server, State, mcp_prompt, mcp_resource, mcp_tool, prompts, resources, tools,
};

use crate::events::Events;
use crate::support::{assert_has, builder, get, modern, post, refusal, request, server};

/// Was there first.
#[mcp_tool(read_only)]
async fn old(go: State<Notify>) -> &'static str {
    go.notified().await;
    "old"
}

/// Came later.
#[mcp_tool(read_only)]
async fn new() -> &'static str {
    "new"
}

/// Needs what the server lacks.
#[mcp_tool]
async fn needy(_missing: State<String>) {}

/// Greets.
#[mcp_prompt]
async fn greet() -> &'static str {
    "Hello."
}

/// Is there.
#[mcp_resource(uri = "late://one")]
async fn late() -> &'static str {
    "late"
}

fn served() -> (Server, Live, Arc<Notify>) {
    let (live, go) = (Live::new(), Arc::new(Notify::new()));
    let builder = builder(tools![old]).state(Arc::clone(&go)).state(live.clone());
    (builder.plain_routes().live(&live).build().unwrap(), live, go)
}

#[tokio::test]
async fn every_surface_follows_and_a_running_call_finishes_as_it_began() {
    let (server, live, go) = served();
    let client = server.client();
    let card = || get("/.well-known/mcp.json").to(&server);
    assert_has(card().await.text, "Was there first.");
    let replace = async {
        live.replace_tools(tools![new]).unwrap();
        go.notify_one();
    };
    assert_eq!(tokio::join!(biased; client.call("old", ()), replace).0.unwrap(), "old");
    refusal(client.call("old", ()).await, NotFound);
    assert_eq!(client.clone().in_page().list_tools().await[0]["name"], "new");
    assert_has(get("/api/mcp/tools/new").to(&server).await.text, "new");
    let card = card().await;
    assert!(card.text.contains("Came later.") && !card.text.contains("Was there first."));
    assert_eq!(card.header("cache-control"), Some("public, max-age=0"));

    live.replace_prompts(prompts![greet]).unwrap();
    live.replace_resources(resources![late]).unwrap();
    for (list, name) in [("tools", "new"), ("prompts", "greet"), ("resources", "late")] {
        let listed = &client.request(&format!("{list}/list"), json!({})).await["result"];
        assert_eq!((&listed[list][0]["name"], &listed["ttlMs"]), (&json!(name), &json!(0)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_replacement_changes_nothing_and_tells_nobody() {
    let (server, live, _) = served();
    let mut stream = Events::of(get("/api/mcp"), &server).await;
    assert_has(live.replace_tools(tools![new].and(tools![new])).unwrap_err().to_string(), "twice");
    assert_has(live.replace_tools(tools![needy]).unwrap_err().to_string(), "String");
    assert_eq!(server.client().list_tools().await[0]["name"], "old");
    assert!(stream.heard().await.is_empty());
    // The server's state holds the `Live`, and does not keep the server.
    drop((server, stream));
    assert_has(live.replace_tools(tools![new]).unwrap_err().to_string(), "no server");
}

#[test]
fn lists_that_are_replaced_at_once_from_threads_all_stand() {
    let (server, live, _) = served();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for _ in 0..100 {
        live.replace_tools(tools![]).and(live.replace_prompts(prompts![])).unwrap();
        std::thread::scope(|threads| {
            threads.spawn(|| live.replace_tools(tools![new]).unwrap());
            threads.spawn(|| live.replace_prompts(prompts![greet]).unwrap());
        });
        for list in ["tools", "prompts"] {
            let listed =
                runtime.block_on(server.client().request(&format!("{list}/list"), json!({})));
            assert!(listed["result"][list][0].is_object());
        }
    }
}

#[tokio::test]
async fn it_alone_turns_on_the_capabilities_and_the_get() {
    let offer = async |server: &Server| {
        server.client().request("server/discover", json!({})).await["result"]["capabilities"].take()
    };
    let (fixed, (live, ..)) = (server(tools![new]), served());
    assert_eq!(offer(&fixed).await, json!({ "tools": {} }));
    assert_eq!(offer(&live).await["resources"], json!({ "listChanged": true, "subscribe": true }));
    assert_eq!(Events::of(get("/api/mcp"), &fixed).await.status, 405);
    let listen = modern("subscriptions/listen", json!({ "notifications": {} }));
    assert_eq!(post(listen).to(&fixed).await.codes(), (404, Some(-32601)));

    assert_eq!(Events::of(get("/api/mcp"), &live).await.status, 200);
    let modern_get = get("/api/mcp").header("mcp-protocol-version", "2026-07-28");
    assert_eq!(Events::of(modern_get, &live).await.status, 405);
    for sent in [get("/api/mcp"), request("DELETE", "/api/mcp")] {
        assert_eq!(sent.to(&live).await.header("allow"), Some("GET, POST, OPTIONS"));
    }
}
