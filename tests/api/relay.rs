//! The relay and the app's guard, over real sockets.

use std::future::pending;
use std::time::Duration;

use axum::Router;
use axum::response::Redirect;
use http_body_util::BodyExt;
use serde_json::json;
use toolcast::{
    HeaderMap, Progress, RateLimit, Relay, RelayBuilder, Server, Transport, mcp_tool, tools,
};
use tower::ServiceExt;

use crate::support::{Log, Sent, assert_has, builder, call, get, legacy, listener, post, request};

const KEY: &str = "8c1d5e7a9b3f60424d7e1a5c9f0b2e63";
const HEADER: &str = "x-site-mcp-transport";
/// `printf site-mcp-transport-v1 | openssl dgst -sha256 -hmac KEY`
const SIGNATURE: &str = "adf786256856f1fc83e2be72f786cfdba036b3bb6ad87d9e9f161cab16379df7";

/// Shows its headers.
#[mcp_tool(read_only)]
async fn headers(headers: HeaderMap) -> String {
    format!(
        "{:?}",
        headers.iter().map(|(name, value)| (name, value.to_str().unwrap())).collect::<Vec<_>>()
    )
}

/// Reports, and never ends.
#[mcp_tool(read_only)]
async fn endless(progress: Progress) {
    progress.report(1, None);
    pending::<()>().await;
}

fn app(transport: Transport) -> Server {
    let builder = builder(tools![headers, endless]).plain_routes().behind_relay(transport);
    builder.rate_limit(RateLimit::new(3, Duration::from_hours(1))).build().unwrap()
}

async fn in_front_of(app: Router, transport: Transport) -> RelayBuilder {
    let (listener, address) = listener().await;
    tokio::spawn(axum::serve(listener, app).into_future());
    Relay::builder(&format!("http://{address}"), transport)
}

async fn relay() -> RelayBuilder {
    in_front_of(app(Transport::new(KEY)).router(), Transport::new(KEY)).await
}

fn sent(path: &str) -> Sent {
    request("POST", path).json(call("headers", json!({}))).from("203.0.113.1")
}

#[tokio::test]
async fn the_guard_admits_only_the_signature() {
    let guarded = app(Transport::new(KEY)).router();
    for path in [
        "/api/mcp",
        "/api/mcp/",
        "/api/mcp-internal",
        "/api/mcp/tools/headers",
        "/api/mcp-internal/tools/headers",
    ] {
        for forged in ["", Transport::MARKER, &SIGNATURE[1..], &SIGNATURE.to_uppercase()] {
            assert_eq!(sent(path).header(HEADER, forged).to(&guarded).await.status, 403, "{path}");
        }
        assert_eq!(get(path).to(&guarded).await.status, 403, "{path}");
    }
    let signed = sent("/api/mcp-internal").header(HEADER, SIGNATURE).to(&guarded).await;
    assert!(signed.status == 200 && !signed.text.contains(SIGNATURE), "{signed:?}");
    assert_eq!(get("/.well-known/mcp.json").to(&guarded).await.status, 200);

    let development = app(Transport::new("").development(true));
    assert_eq!(
        [
            sent("/api/mcp").to(&development).await.status,
            sent("/api/mcp-internal").header(HEADER, "").to(&development).await.status
        ],
        [200, 403]
    );
    assert_eq!(sent("/api/mcp").header(HEADER, "").to(&app(Transport::new(""))).await.status, 403);
}

#[tokio::test]
async fn the_relay_signs_stamps_and_names_the_true_client() {
    let (log, relay) = (Log::start(), relay().await.build().unwrap());
    let answer = sent("/api/mcp")
        .header(HEADER, "forged")
        .header("x-forwarded-for", "198.51.100.1")
        .header("connection", HEADER)
        .header("cookie", "a=b")
        .to(&relay)
        .await;
    assert_has(answer.said(), r#"("x-forwarded-for", "203.0.113.1")"#);
    assert_has(answer.said(), r#"("cookie", "a=b")"#);
    assert_eq!(
        (answer.header(HEADER), answer.header("cache-control")),
        (Some("relayed"), Some("no-store"))
    );
    assert!(!format!("{answer:?}{}", log.text()).contains(SIGNATURE));
    assert_eq!(get("/api/mcp/tools/headers").from("203.0.113.1").to(&relay).await.status, 200);
    let rebound = get("/api/mcp/tools/headers")
        .header("host", "rebound.example")
        .header("x-forwarded-host", "localhost");
    assert_eq!(rebound.to(&relay).await.status, 403);
    assert_eq!(get("/api/mcp/server-card").to(&relay).await.json["name"], "com.example/test");
    // The app's own limit of three counts by the true address.
    assert_eq!(
        [sent("/api/mcp").to(&relay).await.status, sent("/api/mcp").to(&relay).await.status],
        [200, 429]
    );
    assert_eq!(sent("/api/mcp").from("203.0.113.2").to(&relay).await.status, 200);
    for other in [
        "/admin",
        "/api/mcp/../../admin",
        "/api/mcp-internal",
        "/api/mcp/tools/..",
        "//else.example/api/mcp",
    ] {
        assert_eq!(sent(other).to(&relay).await.status, 404, "{other}");
    }
}

#[tokio::test]
async fn one_setting_renames_header_and_label_on_both_sides() {
    let named = Transport::new(KEY).name("shop");
    let relay = in_front_of(app(named.clone()).router(), named.clone()).await.build().unwrap();
    let answer = sent("/api/mcp").to(&relay).await;
    assert_eq!(
        (answer.status.as_u16(), answer.header("x-shop-mcp-transport")),
        (200, Some("relayed"))
    );
    assert_eq!(
        sent("/api/mcp-internal")
            .header("x-shop-mcp-transport", SIGNATURE)
            .to(&app(named))
            .await
            .status,
        403
    );
}

#[tokio::test]
async fn the_relay_limits_by_address_and_host() {
    let relay =
        relay().await.rate_limit(RateLimit::new(2, Duration::from_hours(1))).build().unwrap();
    let mut statuses = Vec::new();
    for host in ["a", "A:1", "a.", "b", "c", "d", "e", "f", "g"] {
        let answer = post(legacy("ping", json!({})))
            .from("203.0.113.1")
            .header("host", host)
            .to(&relay)
            .await;
        assert_eq!(
            (answer.header("retry-after").is_some(), answer.header(HEADER)),
            (answer.status == 429, Some("relayed"))
        );
        statuses.push(answer.status);
    }
    assert_eq!(statuses, [200, 200, 429, 200, 200, 200, 200, 200, 429]);
}

#[tokio::test]
async fn the_relay_answers_for_an_upstream_that_fails() {
    let status = async |relay: RelayBuilder, sent: Sent| {
        sent.to(&relay.build().unwrap()).await.status.as_u16()
    };
    let key = || Transport::new(KEY);
    let padded = |size: usize| {
        post(
            format!("{:size$}", legacy("ping", json!({})).to_string(), size = size - 10)
                + &" ".repeat(10),
        )
    };
    assert_eq!(status(relay().await, padded(65_536)).await, 200);
    assert_eq!(status(relay().await, padded(65_537)).await, 413);
    assert_eq!(
        status(in_front_of(Router::new(), Transport::new("")).await, sent("/api/mcp")).await,
        503
    );
    let redirecting = Router::new()
        .route("/elsewhere", axum::routing::any(async || "followed"))
        .fallback(async || Redirect::temporary("/elsewhere"));
    assert_eq!(status(in_front_of(redirecting, key()).await, sent("/api/mcp")).await, 502);
    let stuck = in_front_of(Router::new().fallback(pending::<()>), key())
        .await
        .timeout(Duration::from_millis(50));
    assert_eq!(status(stuck, sent("/api/mcp")).await, 502);
    let closed = listener().await.1;
    assert_eq!(
        status(Relay::builder(&format!("http://{closed}"), key()), sent("/api/mcp")).await,
        502
    );
}

#[tokio::test]
async fn the_relay_streams_events_as_they_come() {
    let message =
        legacy("tools/call", json!({ "name": "endless", "_meta": { "progressToken": 1 } }));
    let response = relay()
        .await
        .build()
        .unwrap()
        .oneshot(post(message).header("accept", "text/event-stream").build())
        .await
        .unwrap();
    assert!(
        response
            .into_body()
            .frame()
            .await
            .unwrap()
            .unwrap()
            .into_data()
            .unwrap()
            .starts_with(b"data: ")
    );
}

#[tokio::test]
async fn the_relay_serves_an_endpoint_at_the_root() {
    let key = || Transport::new(KEY);
    let app = builder(tools![headers]).path("/").behind_relay(key()).build().unwrap();
    let relay = in_front_of(app.router(), key()).await.path("/").build().unwrap();
    assert_has(sent("/").to(&relay).await.said(), "x-forwarded-for");
    assert_eq!(get("/.well-known/mcp.json").to(&relay).await.json["name"], "com.example/test");
}

#[test]
fn a_weak_secret_is_refused_on_both_sides() {
    let relay = Relay::builder("http://127.0.0.1:1", Transport::new("x")).build().err().unwrap();
    let app = builder(tools![]).behind_relay(Transport::new("x")).build().unwrap_err();
    assert_eq!(relay, app);
    assert_has(app.to_string(), "the relay's secret is too weak");
}

#[tokio::test]
async fn a_page_can_read_the_relays_refusal() {
    let (shop, other) = ("https://shop.example", "https://other.example");
    let app = builder(tools![headers]).allowed_origins([shop]).behind_relay(Transport::new(KEY));
    let relay = in_front_of(app.build().unwrap().router(), Transport::new(KEY)).await;
    let relay = relay.rate_limit(RateLimit::new(1, Duration::from_hours(1))).build().unwrap();
    assert_eq!(sent("/api/mcp").header("origin", shop).to(&relay).await.status, 200);
    for (origin, credentials) in [(shop, Some("true")), (other, None)] {
        let refused = sent("/api/mcp").header("origin", origin).to(&relay).await;
        assert_eq!(refused.status, 429);
        assert_eq!(refused.header("access-control-allow-origin"), Some(origin));
        assert_eq!(refused.header("access-control-allow-credentials"), credentials);
        assert_has(refused.header("access-control-expose-headers").unwrap(), "Retry-After");
    }
    let preflight = request("OPTIONS", "/api/mcp").from("203.0.113.1").header("origin", shop);
    assert_eq!(preflight.to(&relay).await.status, 204);
}

#[tokio::test]
async fn the_relays_timeout_is_one_of_silence() {
    /// Reports for longer than the relay's timeout.
    #[mcp_tool(read_only)]
    async fn talkative(progress: Progress) {
        for step in 1..=12 {
            progress.report(step, None);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
    let app =
        builder(tools![talkative, endless]).behind_relay(Transport::new(KEY)).build().unwrap();
    let relay = in_front_of(app.router(), Transport::new(KEY)).await;
    let relay = relay.timeout(Duration::from_millis(800)).build().unwrap();
    let streamed = |name| {
        let message =
            legacy("tools/call", json!({ "name": name, "_meta": { "progressToken": 1 } }));
        post(message).header("accept", "text/event-stream")
    };
    assert_has(streamed("talkative").to(&relay).await.text, "Done.");
    let silent = relay.oneshot(streamed("endless").build()).await.unwrap();
    assert!(silent.into_body().collect().await.is_err());
}
