//! Who hears of which change, in both eras.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tokio::time::Instant;
use toolcast::{
    HeaderMap, Live, Principal, Server, ServerBuilder, State, ToolError, mcp_resource, resources,
    tools,
};

use crate::events::{Events, Session};
use crate::support::{Sent, builder, legacy, modern, post};

const ID: &str = "io.modelcontextprotocol/subscriptionId";

/// What a function or a hook answers with.
#[derive(Default)]
struct Mood(AtomicU8);

impl Mood {
    fn set(&self, mood: u8) {
        self.0.store(mood, Ordering::Relaxed);
    }

    fn check(&self) -> Result<(), ToolError> {
        match self.0.load(Ordering::Relaxed) {
            0 => Ok(()),
            1 => Err(ToolError::not_found("Gone.")),
            2 => Err(ToolError::forbidden("No more.")),
            _ => Err("the database is down".into()),
        }
    }
}

/// For anybody.
#[mcp_resource(uri = "open://{id}")]
async fn open(id: u8) -> String {
    id.to_string()
}

/// For staff.
#[mcp_resource(uri = "staff://rota", scopes("staff"))]
async fn rota() -> &'static str {
    "rota"
}

/// For its owner, as only the function knows.
#[mcp_resource(uri = "own://{owner}", signed_in)]
async fn own(owner: String, principal: Principal, mood: State<Mood>) -> Result<String, ToolError> {
    mood.check()?;
    if owner == principal.id() { Ok(owner) } else { Err(ToolError::not_found("No such row.")) }
}

fn served(with: impl FnOnce(ServerBuilder) -> ServerBuilder) -> (Server, Live, Arc<Mood>) {
    let (live, mood) = (Live::new(), Arc::<Mood>::default());
    let builder = builder(tools![]).resources(resources![open, rota, own]).state(Arc::clone(&mood));
    (with(builder.live(&live)).build().unwrap(), live, mood)
}

fn listen(filter: Value) -> Sent {
    post(modern("subscriptions/listen", json!({ "notifications": filter })))
}

async fn following(uris: &[&str], principal: Principal, server: &Server) -> (Events, Value) {
    let sent = listen(json!({ "resourceSubscriptions": uris })).extension(principal);
    let mut stream = Events::of(sent, server).await;
    let agreed = stream.next().await["params"]["notifications"]["resourceSubscriptions"].take();
    (stream, agreed)
}

#[tokio::test(start_paused = true)]
async fn the_acknowledgement_is_first_then_what_was_asked_for_and_then_a_graceful_end() {
    let (server, live, _) = served(|it| it);
    let uris = ["open://1", "open://1", "staff://rota", "none://", "open://one"];
    let filter = json!({ "toolsListChanged": true, "promptsListChanged": false, "resourceSubscriptions": uris });
    let mut stream = Events::of(listen(filter), &server).await;
    live.prompts_changed();
    live.resources_changed();
    live.replace_tools(tools![]).unwrap();
    for uri in uris.into_iter().chain(["open://2"]) {
        live.resource_updated(uri);
    }
    let agreed = json!({ "toolsListChanged": true, "resourceSubscriptions": ["open://1"] });
    for (method, params) in [
        ("subscriptions/acknowledged", json!({ "_meta": { ID: 1 }, "notifications": agreed })),
        ("tools/list_changed", json!({ "_meta": { ID: 1 } })),
        ("resources/updated", json!({ "_meta": { ID: 1 }, "uri": "open://1" })),
    ] {
        let method = format!("notifications/{method}");
        assert_eq!(
            stream.next().await,
            json!({ "jsonrpc": "2.0", "method": method, "params": params })
        );
    }
    assert!(stream.heard().await.is_empty());
    server.close_streams();
    let result = stream.next().await["result"].take();
    assert_eq!((&result["resultType"], &result["_meta"][ID]), (&json!("complete"), &json!(1)));
    assert!(stream.next().await.is_null());
}

#[tokio::test]
async fn a_filter_that_is_wrong_or_too_large_is_refused() {
    let (server, ..) = served(|it| it);
    for filter in [
        json!(null),
        json!({ "toolsListChanged": "yes" }),
        json!({ "resourceSubscriptions": "open://1" }),
        json!({ "resourceSubscriptions": vec!["open://1"; 129] }),
        json!({ "resourceSubscriptions": [format!("open://{}", "x".repeat(1024))] }),
    ] {
        assert_eq!(listen(filter).to(&server).await.codes(), (200, Some(-32602)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_hears_only_of_what_it_may_read_and_once_that_it_has_gone() {
    let (server, live, mood) = served(|it| it);
    let uris = ["own://ada", "own://eve", "staff://rota"];
    let (mut ada, agreed) =
        following(&uris, Principal::new("ada").with_scopes(["staff"]), &server).await;
    assert_eq!(agreed, json!(["own://ada", "staff://rota"]));
    let mut hears = async |now| {
        mood.set(now);
        live.resource_updated("own://ada");
        live.resource_updated("own://eve");
        ada.heard().await.len()
    };
    for (now, heard) in [(0, 1), (3, 1), (1, 1), (1, 0), (3, 0), (0, 1), (2, 0), (1, 0)] {
        assert_eq!(hears(now).await, heard, "in mood {now}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_in_one_tenant_is_not_told_in_another_with_the_same_uri() {
    let (server, live, _) = served(|it| it);
    let (mut acme, _) =
        following(&["own://7"], Principal::new("7").in_tenant("acme"), &server).await;
    let (mut other, _) =
        following(&["own://7"], Principal::new("7").in_tenant("other"), &server).await;
    live.in_tenant("acme").resource_updated("own://7");
    assert_eq!((acme.heard().await.len(), other.heard().await.len()), (1, 0));
    live.resource_updated("own://7");
    assert_eq!((acme.heard().await.len(), other.heard().await.len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_stream_ends_with_its_credentials() {
    let key = Arc::<Mood>::default();
    let known = Arc::clone(&key);
    let hook =
        move |_: HeaderMap| std::future::ready(known.check().map(|()| Some(Principal::new("ada"))));
    let (server, live, _) = served(|it| it.authenticate(hook));
    // A hook that only fails gets no graceful end, so that the client comes back.
    for (mood, has_change, is_graceful, seconds) in
        [(2, true, true, 0), (2, false, true, 30), (3, true, false, 0)]
    {
        key.set(0);
        let mut stream = Events::of(listen(json!({ "toolsListChanged": true })), &server).await;
        stream.next().await;
        let opened = Instant::now();
        key.set(mood);
        if has_change {
            live.tools_changed();
        }
        let last = stream.next().await;
        assert_eq!(
            (last["result"].is_object(), opened.elapsed().as_secs()),
            (is_graceful, seconds)
        );
        assert!(last["method"].is_null() && stream.next().await.is_null());
    }
    let hour = SystemTime::now() + Duration::from_millis(3_600_500);
    for (principal, seconds) in
        [(Principal::new("7"), 900), (Principal::new("7").valid_until(hour), 3600)]
    {
        let (mut stream, _) = following(&[], principal, &server).await;
        let opened = Instant::now();
        assert!(stream.next().await["result"].is_object());
        assert_eq!(opened.elapsed().as_secs(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn streams_are_limited_for_each_caller_and_in_all_and_come_free_again() {
    let (server, ..) = served(|it| it.max_streams(5).max_streams_per_caller(2));
    let mut open = Vec::new();
    for caller in [1, 1, 1, 2, 2, 3, 4] {
        open.push(
            Events::of(listen(json!({})).from(&format!("203.0.113.{caller}")), &server).await,
        );
    }
    let statuses: Vec<_> = open.iter().map(|stream| stream.status.as_u16()).collect();
    assert_eq!(statuses, [200, 200, 429, 200, 200, 200, 429]);
    let session = Session::begin(&server, json!({})).await;
    assert_eq!(session.listen().await.status, 429);
    open.remove(0);
    assert_eq!(session.listen().await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn a_legacy_subscription_belongs_to_its_session_and_principal() {
    let (server, live, _) = served(|it| it);
    let session = Session::begin(&server, json!({})).await;
    let (ada, eve) =
        (session.signed_in(Principal::new("ada")), session.signed_in(Principal::new("eve")));
    let (mut of_ada, mut of_eve) = (ada.listen().await, eve.listen().await);
    assert_eq!(ada.subscribe("open://1").await["result"], json!({}));
    for (uri, code) in [("own://eve", -32002), ("none://", -32002), ("staff://rota", 403)] {
        assert_eq!(ada.subscribe(uri).await["error"]["code"], code);
    }
    live.resource_updated("open://1");
    live.prompts_changed();
    assert_eq!(of_ada.heard().await, ["prompts/list_changed", "open://1"]);
    assert_eq!(of_eve.heard().await, ["prompts/list_changed"]);
    for id in 2..=128 {
        assert!(ada.subscribe(&format!("open://{id}")).await["result"].is_object());
    }
    assert_eq!(ada.subscribe("open://129").await["error"]["code"], -32602);
    let bare = post(legacy("resources/subscribe", json!({ "uri": "open://1" }))).to(&server).await;
    assert_eq!(bare.status, 400);
}

#[tokio::test(start_paused = true)]
async fn a_legacy_client_that_comes_back_is_told_what_it_missed_until_its_subscriptions_expire() {
    let (server, live, mood) = served(|it| it);
    let ada =
        Session::begin(&server, json!({})).await.signed_in(Principal::new("ada").in_tenant("acme"));
    for uri in ["open://1", "open://2", "own://ada"] {
        ada.subscribe(uri).await;
    }
    assert!(ada.listen().await.heard().await.is_empty());
    // A session's beginning is known to the millisecond of the real clock.
    std::thread::sleep(Duration::from_millis(2));
    mood.set(1);
    live.resource_updated("open://1");
    live.in_tenant("acme").resource_updated("own://ada");
    live.in_tenant("other").resource_updated("open://2");
    assert_eq!(ada.listen().await.heard().await, ["open://1", "own://ada"]);
    assert_eq!(ada.listen().await.heard().await, ["open://1"]);
    tokio::time::sleep(Duration::from_mins(61)).await;
    assert!(ada.listen().await.heard().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn whatever_happens_a_slow_reader_hears_once_of_each_change_that_it_still_follows() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (server, live, _) = served(|it| it);
        let session = Session::begin(&server, json!({})).await;
        let mut stream = session.listen().await;
        let (mut followed, mut due) = (BTreeSet::new(), BTreeSet::new());
        for _ in 0..200 {
            let uri = format!("open://{}", random.u8(..6));
            match random.u8(..10) {
                0 | 1 => {
                    session.subscribe(&uri).await;
                    followed.insert(uri);
                }
                2 => {
                    session.send(legacy("resources/unsubscribe", json!({ "uri": uri }))).await;
                    followed.remove(&uri);
                    due.remove(&uri);
                }
                3 => assert_eq!(
                    stream.heard().await,
                    Vec::from_iter(std::mem::take(&mut due)),
                    "seed {seed}"
                ),
                _ => {
                    live.resource_updated(&uri);
                    due.extend(followed.get(&uri).cloned());
                }
            }
        }
    }
}
