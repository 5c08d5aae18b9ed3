//! How the endpoint takes the requests that real clients and browsers send.

use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use serde_json::json;
use toolcast_core::Transport;

use super::report::Report;
use crate::remote::session::{Era, Session};
use crate::remote::web::{Reply, Web, dispatch, send};

/// A request that any server of the session's era answers, with these headers changed.
async fn probe(
    session: &Session<'_>,
    changed: &[(&'static str, &'static str)],
) -> Result<Reply, String> {
    let method = if session.era == Era::Modern { "server/discover" } else { "ping" };
    let header = |&(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value));
    send(
        session
            .request(method, json!({}))
            .headers(changed.iter().map(header).collect::<HeaderMap>()),
    )
    .await
}

pub async fn check(web: &Web, session: &Session<'_>, report: &mut Report) {
    let endpoint = &session.endpoint;
    let before = report.len();
    let takes = async |name, value| {
        probe(session, &[(name, value)]).await.is_ok_and(|reply| reply.json["result"].is_object())
    };
    if !takes("accept", "application/json").await {
        let message = "it is refused, and some clients send nothing else; answer them in JSON";
        report.advice("http/accept", "Accept: application/json", message);
    }
    if !takes("content-type", "application/json; charset=utf-8").await {
        let message = "it is refused, and many HTTP libraries add the charset";
        report.fault("http/charset", "Content-Type: application/json; charset=utf-8", message);
    }
    if takes("content-type", "text/plain").await {
        let message =
            "it is accepted, so another site can post with a visitor's cookies; answer 415";
        report.fault("http/content-type", "Content-Type: text/plain", message);
    }
    if takes("origin", "https://another-site.invalid").await {
        let message = "any site's is accepted; unless that is meant, answer 403 to unknown ones";
        report.advice("http/origin", "Origin", message);
    }

    // Only the status is read, since a stream would never end.
    let get = web.request(Method::GET, endpoint).header("accept", "text/event-stream");
    if let Ok(response) = dispatch(get).await {
        let kind = response.headers().get("content-type").map(HeaderValue::as_bytes);
        let streams = kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"));
        if !streams && response.status() != StatusCode::METHOD_NOT_ALLOWED {
            let message =
                format!("it gets {}, and some clients retry on all but 405", response.status());
            report.advice("http/get", "GET on the endpoint", message);
        }
    }
    let mut slashed = endpoint.clone();
    slashed.set_path(&format!("{}/", endpoint.path().trim_end_matches('/')));
    let post = web.request(Method::POST, &slashed).header("content-type", "application/json");
    if let Ok(status) = dispatch(post.body("{}")).await.map(|it| it.status())
        && (status.is_redirection() || status == StatusCode::NOT_FOUND)
    {
        let message = format!("it gets {status}; people paste the URL so, and it should be served");
        report.advice("http/trailing-slash", slashed.path(), message);
    }
    if report.len() == before {
        report.ok(
            "http/requests",
            endpoint.path(),
            "it takes what clients send, and no cross-site post",
        );
    }
}

pub async fn check_relay(session: &Session<'_>, name: &str, report: &mut Report) {
    let header = format!("x-{name}-mcp-transport");
    match probe(session, &[]).await {
        Err(why) => report.fault("relay/marker", header, why),
        Ok(reply) if reply.header(&header) != Transport::MARKER => {
            // The value is not shown, since it could be a signature that has leaked.
            let message = "the reply lacks the relay's marker, so calls do not pass its rate limit";
            report.fault("relay/marker", header, message);
        }
        Ok(reply) if !reply.header("cache-control").contains("no-store") => {
            report.fault("relay/no-store", "Cache-Control", "a relayed reply must say no-store");
        }
        Ok(_) => report.ok("relay/marker", header, "requests pass through the relay"),
    }
}
