//! Which hosts and origins are answered.

use serde_json::json;
use toolcast::{Server, tools};

use crate::support::{Answer, assert_has, builder, get, legacy, post, request, server};

async fn ping(server: &Server, host: &str, origin: Option<&str>) -> Answer {
    let sent = post(legacy("ping", json!({})))
        .header("host", host)
        .header("x-forwarded-host", "evil.example");
    origin.into_iter().fold(sent, |sent, origin| sent.header("origin", origin)).to(server).await
}

#[tokio::test]
async fn a_local_server_answers_loopback_only() {
    let server = server(tools![]);
    for host in ["localhost", "127.0.0.1:80", "[::1]:3000", "app.localhost:1", "LOCALHOST:3000"] {
        assert_eq!(ping(&server, host, Some("http://localhost:5173")).await.status, 200, "{host}");
    }
    for host in [
        "shop.example",
        "localhost.evil.example",
        "127.0.0.1.evil.example",
        "evillocalhost",
        "localhost:1@evil.example",
        "",
    ] {
        let refused = ping(&server, host, None).await;
        assert_eq!(refused.status, 403, "{host}");
        assert_has(refused.text, "base_url");
        assert_eq!(get("/.well-known/mcp.json").header("host", host).to(&server).await.status, 403);
        assert_eq!(
            ping(&server, "localhost", Some(&format!("http://{host}"))).await.status,
            403,
            "{host}"
        );
    }
    assert_eq!(ping(&server, "localhost", Some("null")).await.status, 403);
}

#[tokio::test]
async fn base_url_gives_the_origin_and_the_servers_own_loopback_page_still_works() {
    let server = builder(tools![]).base_url("HTTPS://Shop.example:443/").build().unwrap();
    for (host, origin) in [
        ("shop.example", Some("https://shop.example")),
        ("app:3000", None),
        ("127.0.0.1:3000", Some("http://127.0.0.1:3000")),
    ] {
        assert_eq!(ping(&server, host, origin).await.status, 200, "{host}");
    }
    for (host, origin) in [
        ("evil.example", "http://evil.example"),
        ("shop.example", "http://shop.example"),
        ("shop.example", "https://shop.example.evil.example"),
        ("127.0.0.1:3000", "http://127.0.0.1:4000"),
    ] {
        let refused = ping(&server, host, Some(origin)).await;
        assert_eq!(
            (refused.status.as_u16(), refused.header("access-control-allow-origin")),
            (403, None),
            "{origin}"
        );
        assert_has(refused.text, "allowed_origins");
    }
}

#[tokio::test]
async fn any_origin_never_comes_with_credentials() {
    let server = builder(tools![])
        .base_url("https://shop.example")
        .allowed_origins(["https://app.example", "*"])
        .build()
        .unwrap();
    for (origin, allowed, credentials) in [
        ("https://app.example", "https://app.example", Some("true")),
        ("https://else.example", "*", None),
    ] {
        let preflight = request("OPTIONS", "/api/mcp")
            .header("origin", origin)
            .header("access-control-request-headers", "mcp-name,mcp-param-region");
        let preflight = preflight.to(&server).await;
        assert_eq!(
            (preflight.status.as_u16(), preflight.header("access-control-allow-headers")),
            (204, Some("mcp-name,mcp-param-region"))
        );
        for answer in [preflight, ping(&server, "shop.example", Some(origin)).await] {
            assert_eq!(answer.header("access-control-allow-origin"), Some(allowed));
            assert_eq!(
                (answer.header("access-control-allow-credentials"), answer.header("vary")),
                (credentials, Some("Origin"))
            );
        }
    }
}
