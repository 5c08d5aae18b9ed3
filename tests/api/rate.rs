//! Rate limits, and the client's address.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use toolcast::{
    Principal, RateLimit, RateStore, Server, ServerBuilder, StoreFuture, mcp_tool, tools,
};

use crate::support::{Log, Sent, assert_has, builder, call, legacy, post, request};

/// Does nothing.
#[mcp_tool]
async fn noop() {}

/// Is rare.
#[mcp_tool(rate_limit(calls = 1, seconds = 3600))]
async fn rare() {}

fn hourly(calls: u32) -> ServerBuilder {
    builder(tools![noop, rare]).rate_limit(RateLimit::new(calls, Duration::from_hours(1)))
}

fn sent() -> Sent {
    post(call("noop", json!({})))
}

type Numbered = fn(u32) -> Sent;

/// How many calls pass before the first refusal, of 300 at most.
async fn allowed(server: &Server, request: impl Fn(u32) -> Sent) -> u32 {
    for count in 0..300 {
        if request(count).to(server).await.status == 429 {
            return count;
        }
    }
    300
}

#[tokio::test]
async fn the_default_is_sixty_a_minute_and_the_refusal_says_when() {
    let server = builder(tools![noop]).build().unwrap();
    // One call comes back each second, and a slow machine may take a few.
    assert!((60..70).contains(&allowed(&server, |_| sent().from("203.0.113.1")).await));
    let server = hourly(1).build().unwrap();
    assert_eq!(
        allowed(&server, |_| post(call("noop", json!({ "invalid": 1 }))).from("203.0.113.1")).await,
        1
    );
    let refused = sent().from("203.0.113.1").to(&server).await;
    assert_eq!((refused.codes(), &refused.json["id"]), ((429, Some(429)), &json!(1)));
    assert!(
        (3590..=3600).contains(&refused.header("retry-after").unwrap().parse::<u32>().unwrap())
    );
    assert_has(refused.text, "RATE_LIMITED: Too many calls");
    assert_eq!(
        post(legacy("tools/list", json!({}))).from("203.0.113.1").to(&server).await.status,
        200
    );
}

#[tokio::test]
async fn the_allowance_comes_back() {
    let server = builder(tools![noop])
        .rate_limit(RateLimit::new(1, Duration::from_millis(50)))
        .build()
        .unwrap();
    assert!(allowed(&server, |_| sent().from("203.0.113.1")).await < 300);
    tokio::time::sleep(Duration::from_millis(60)).await;
    assert_eq!(sent().from("203.0.113.1").to(&server).await.status, 200);
}

#[tokio::test]
async fn a_caller_is_a_principal_an_address_or_a_slash_64() {
    let server = hourly(2).build().unwrap();
    assert_eq!(allowed(&server, |n| sent().from(&format!("2001:db8:0:1::{n:x}"))).await, 2);
    assert_eq!(allowed(&server, |n| sent().from(&format!("2001:db8:1:{n:x}::1"))).await, 300);
    assert_eq!(
        allowed(&server, |n| sent().from(["203.0.113.1", "::ffff:203.0.113.1"][n as usize % 2]))
            .await,
        2
    );
    assert_eq!(
        allowed(&server, |n| sent()
            .from(&format!("203.0.113.{}", n % 99))
            .extension(Principal::new("one")))
        .await,
        2
    );
    assert_eq!(allowed(&server, |_| post(call("rare", json!({}))).from("203.0.113.1")).await, 1);
    assert_eq!(
        allowed(&server, |_| sent().from("::1").extension(Principal::new("one"))).await,
        300
    );
    assert_eq!(
        allowed(&hourly(1).rate_limit(None).build().unwrap(), |_| sent().from("203.0.113.1")).await,
        300
    );
}

#[tokio::test]
async fn a_forged_hop_cannot_dodge_the_limit() {
    let server = hourly(2).trusted_proxies(["127.0.0.1", "10.1.0.0/16"]).build().unwrap();
    let via = |peer, hops: String| sent().from(peer).header("x-forwarded-for", &hops);
    assert_eq!(allowed(&server, |n| via("203.0.113.1", format!("198.51.100.{n}"))).await, 2);
    assert_eq!(
        allowed(&server, |n| via(
            "127.0.0.1",
            format!("198.51.100.{n}, 203.0.113.2:4711, 10.1.2.3")
        ))
        .await,
        2
    );
    assert_eq!(
        allowed(&server, |n| via("127.0.0.1", format!("198.51.100.{n}"))
            .also("x-forwarded-for", "203.0.113.3"))
        .await,
        2
    );
    assert_eq!(allowed(&server, |n| via("127.0.0.1", format!("é{n}, [2001:db8::1]"))).await, 2);
    assert_eq!(allowed(&server, |n| via("10.1.0.1", format!("198.51.100.{n}, unknown"))).await, 2);
    assert_eq!(allowed(&server, |_| via("127.0.0.1", "127.0.0.1".into())).await, 2);
    assert_eq!(allowed(&server, |n| via("127.0.0.1", format!("2001:db8:2:{n:x}::1"))).await, 300);
    let renamed = hourly(2).client_address_header("CF-Connecting-IP").build().unwrap();
    assert_eq!(
        allowed(&renamed, |n| via("127.0.0.1", format!("198.51.100.{n}"))
            .header("cf-connecting-ip", "203.0.113.4"))
        .await,
        2
    );
}

#[tokio::test]
async fn callers_who_cannot_be_told_apart_share_a_ceiling_and_the_log_says_so_once() {
    let requests: [(Numbered, _); 3] = [
        (
            |n| sent().from("10.0.0.7").header("x-forwarded-for", &format!("198.51.100.{n}")),
            "trusted_proxies",
        ),
        (|_| sent(), "into_make_service_with_connect_info"),
        (|_| sent().from("127.0.0.1").header("host", "shop.example"), "client_address_header"),
    ];
    for (request, advice) in requests {
        let log = Log::start();
        assert_eq!(
            allowed(&hourly(1).base_url("https://shop.example").build().unwrap(), request).await,
            100
        );
        assert_eq!(log.text().matches(advice).count(), 1);
    }
}

struct Shared(Result<Duration, &'static str>);

impl RateStore for Shared {
    fn take<'a>(&'a self, key: &'a str, limit: RateLimit) -> StoreFuture<'a, Option<Duration>> {
        assert_eq!((key, limit.calls()), ("*:address:203.0.113.1", 2));
        Box::pin(async { Ok(Some(self.0?)) })
    }
}

#[tokio::test]
async fn a_shared_store_can_refuse_and_its_failure_leaves_the_local_limit() {
    for (store, passes) in [(Shared(Ok(Duration::from_secs(5))), 0), (Shared(Err("down")), 2)] {
        assert_eq!(
            allowed(&hourly(2).rate_store(store).build().unwrap(), |_| sent().from("203.0.113.1"))
                .await,
            passes
        );
    }
}

#[tokio::test]
async fn refused_calls_count_and_a_public_site_exempts_nobody() {
    /// For members.
    #[mcp_tool(signed_in)]
    async fn members() {}

    let (log, server) = (
        Log::start(),
        hourly(2).tools(tools![members]).base_url("https://shop.example").build().unwrap(),
    );
    assert_eq!(allowed(&server, |_| post(call("members", json!({}))).from("203.0.113.1")).await, 2);
    assert_eq!(allowed(&server, |_| sent().from("127.0.0.1")).await, 200);
    assert_eq!(allowed(&server, |_| post(call("rare", json!({}))).from("::1")).await, 10);
    assert_eq!(allowed(&server, |_| sent().from("::1").extension(Principal::new("one"))).await, 2);
    assert_eq!(log.text().matches("A proxy does not send").count(), 1);
}

#[tokio::test]
async fn the_standard_forwarding_header_can_name_the_client() {
    type Line = fn(u32) -> String;
    let server = hourly(2).client_address_header("Forwarded").build().unwrap();
    let via = |line: String| sent().from("127.0.0.1").header("forwarded", &line);
    let lines: [(Line, u32); 5] = [
        (|n| format!("for=198.51.100.{n}, proto=https;For=203.0.113.1;by=10.0.0.1"), 2),
        (|n| format!(r#"for="[2001:db8::{n:x}]:4711""#), 2),
        (|n| format!(r#"for="203.0.113.2:_port{n}""#), 2),
        (|n| format!(r#"for=203.0.113.3;host="a,for=198.51.100.{n};b""#), 2),
        (|n| format!(r#"for="[2001:db8:1:{n:x}::1]""#), 300),
    ];
    for (line, passes) in lines {
        assert_eq!(allowed(&server, |n| via(line(n))).await, passes, "{}", line(0));
    }
}

#[tokio::test(start_paused = true)]
async fn requests_that_run_nothing_have_a_generous_limit_of_their_own() {
    let requests: [fn() -> Sent; 5] = [
        || post(legacy("tools/list", json!({}))),
        || post(call("unknown", json!({}))),
        || post("{"),
        || request("POST", "/api/mcp/tools/unknown").json("{}"),
        || request("POST", "/api/mcp/tools/noop").json("{"),
    ];
    for flood in requests {
        let server = builder(tools![noop]).plain_routes().build().unwrap();
        for _ in 0..600 {
            assert_ne!(flood().from("203.0.113.1").to(&server).await.status, 429);
        }
        let refused = flood().from("203.0.113.1").to(&server).await;
        assert_eq!((refused.status.as_u16(), refused.header("retry-after")), (429, Some("1")));
        assert_ne!(flood().from("203.0.113.2").to(&server).await.status, 429);
        assert_eq!(sent().from("203.0.113.1").to(&server).await.said(), "Done.");
        // A large message is refused before it is parsed, and still with its id.
        let large = post(format!("{}{}", " ".repeat(70_000), call("noop", json!({}))));
        let refused = large.from("203.0.113.1").to(&server).await;
        assert_eq!((refused.status.as_u16(), &refused.json["id"]), (429, &json!(1)));
    }
}

#[tokio::test]
async fn a_tool_and_a_prompt_of_one_name_have_keys_of_their_own() {
    struct Keys(Arc<Mutex<Vec<String>>>);

    impl RateStore for Keys {
        fn take<'a>(&'a self, key: &'a str, _: RateLimit) -> StoreFuture<'a, Option<Duration>> {
            self.0.lock().unwrap().push(key.into());
            Box::pin(async { Ok(None) })
        }
    }
    /// Is rare too.
    #[toolcast::mcp_prompt(name = "rare", rate_limit(calls = 1, seconds = 3600))]
    async fn rare_prompt() -> &'static str {
        "Rare."
    }
    let keys = Arc::default();
    let server =
        hourly(1).prompts(toolcast::prompts![rare_prompt]).rate_store(Keys(Arc::clone(&keys)));
    let server = server.build().unwrap();
    for method in ["tools/call", "prompts/get"] {
        assert_eq!(
            post(legacy(method, json!({ "name": "rare" })))
                .from("203.0.113.1")
                .to(&server)
                .await
                .status,
            200
        );
    }
    assert_eq!(
        *keys.lock().unwrap(),
        ["rare:address:203.0.113.1", "prompt/rare:address:203.0.113.1"]
    );
}
