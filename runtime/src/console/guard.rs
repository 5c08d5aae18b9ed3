//! Keeps other sites out. Any page that the owner visits can send requests to a loopback port.

use std::net::IpAddr;

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::uri::Authority;
use http::{HeaderValue, StatusCode};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

pub(super) async fn guard(request: Request, next: Next) -> Response {
    let mut response = match refusal(&request) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in [
        ("content-security-policy", POLICY),
        ("cross-origin-resource-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
        ("cache-control", "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn refusal(request: &Request) -> Option<&'static str> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header("host").unwrap_or_default();
    // A site that points its own name at 127.0.0.1 still sends that name.
    if !is_loopback(host) {
        return Some("The console answers only at localhost or a loopback address.");
    }
    if ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"].map(header) != [None; 4] {
        return Some("The console has no sign-in, so it does not answer through a proxy.");
    }
    // Another origin cannot send this header without a preflight, and none is granted.
    let is_foreign = header("origin").is_some_and(|origin| origin != format!("http://{host}"))
        || (request.uri().path().starts_with("/api/") && header("toolcast-console").is_none());
    is_foreign.then_some("The console answers only its own page.")
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}
