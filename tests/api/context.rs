//! `#[mcp(context)]`, async guards and a tool's own deadline.

use std::time::Duration;

use axum::extract::{FromRef, FromRequestParts};
use axum::response::{IntoResponse, Redirect, Response};
use http::request::Parts;
use http::{StatusCode, Uri};
use serde_json::json;
use toolcast::ErrorCode::{
    self, Forbidden, Internal, InvalidInput, Unauthenticated, UpstreamUnavailable,
};
use toolcast::{Caller, FromCaller, Principal, ToolError, mcp_tool, tools};

use crate::support::{assert_has, builder, call, client, get, post, refusal};

struct Member(String);

impl FromCaller for Member {
    async fn from_caller(caller: &Caller) -> Result<Self, ToolError> {
        tokio::task::yield_now().await;
        let name = caller.principal().and_then(|principal| principal.data::<String>());
        Ok(Self(name.ok_or_else(|| ToolError::forbidden("Members only."))?.clone()))
    }
}

/// Greets.
#[mcp_tool(read_only)]
async fn greet(#[mcp(context)] member: Member, word: &str) -> String {
    format!("{word}, {}", member.0)
}

/// Greets on a thread, once confirmed.
#[mcp_tool(consequential, summary = whom)]
fn greet_slowly(#[mcp(context)] member: &Member) -> String {
    member.0.clone()
}

fn whom(member: &Member) -> String {
    format!("Greet {}.", member.0)
}

#[tokio::test]
async fn context_comes_from_the_caller_and_never_from_the_arguments() {
    let stranger = client(tools![greet, greet_slowly]);
    let properties = &stranger.list_tools().await[0]["inputSchema"]["properties"];
    assert!(properties.as_object().unwrap().keys().eq(["word"]));
    assert_eq!(
        refusal(stranger.call("greet", json!({ "word": "Hi" })).await, Forbidden),
        "Members only."
    );
    let member = stranger.signed_in(Principal::new("7").with_data("Ada".to_owned()));
    assert_eq!(member.call("greet", json!({ "word": "Hi" })).await.unwrap(), "Hi, Ada");
    let forged = member.call("greet", json!({ "word": "Hi", "member": "Eve" })).await;
    assert_has(refusal(forged, InvalidInput), "member: unknown key");
    let asked = member.call("greet_slowly", ()).await.unwrap();
    assert_eq!(asked["summary"], "Greet Ada.");
    let token = json!({ "confirmationToken": asked["confirmationToken"] });
    assert_eq!(member.call("greet_slowly", token).await.unwrap(), "Ada");
}

#[derive(Clone)]
struct App {
    key: Key,
}

#[derive(Clone)]
struct Key(&'static str);

impl FromRef<App> for Key {
    fn from_ref(app: &App) -> Self {
        app.key.clone()
    }
}

/// Written for one app's state. It rejects with the status that a header asks for.
struct User(&'static str);

impl FromRequestParts<App> for User {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Response> {
        match parts
            .headers
            .get("status")
            .map(|status| StatusCode::from_bytes(status.as_bytes()).unwrap())
        {
            None => Ok(Self(app.key.0)),
            Some(StatusCode::SEE_OTHER) => Err(Redirect::to("/login").into_response()),
            Some(status) => Err((status, "in the app's words").into_response()),
        }
    }
}

/// Written for any state that has a key.
struct Keyed(&'static str);

impl<S: Send + Sync> FromRequestParts<S> for Keyed
where
    Key: FromRef<S>,
{
    type Rejection = StatusCode;

    async fn from_request_parts(_: &mut Parts, state: &S) -> Result<Self, StatusCode> {
        Ok(Self(Key::from_ref(state).0))
    }
}

/// Shows what each extractor found.
#[mcp_tool(read_only)]
async fn extracted(
    #[mcp(context)] user: User,
    #[mcp(context, state = App)] keyed: Keyed,
    #[mcp(context)] uri: Uri,
    _word: Option<String>,
) -> String {
    format!("{} {} {uri}", user.0, keyed.0)
}

#[tokio::test]
async fn an_axum_extractor_works_as_it_is_and_sees_no_argument() {
    let server =
        builder(tools![extracted]).plain_routes().state(App { key: Key("k") }).build().unwrap();
    assert_eq!(post(call("extracted", json!({}))).to(&server).await.said(), "k k /api/mcp");
    let plain = get("/api/mcp/tools/extracted?word=forged").to(&server).await;
    assert_eq!(plain.json["result"], "k k /api/mcp/tools/extracted");
    let stateless = builder(tools![extracted]).build().unwrap_err().to_string();
    assert_has(stateless, "no `api::context::App` was given to `.state(…)`");
}

#[tokio::test]
async fn a_rejection_becomes_the_error_of_its_status() {
    let client = builder(tools![extracted]).state(App { key: Key("k") }).build().unwrap().client();
    for (status, code, is_shown) in [
        (303, Unauthenticated, false),
        (401, Unauthenticated, false),
        (403, Forbidden, true),
        (404, ErrorCode::NotFound, true),
        (409, ErrorCode::Conflict, true),
        (422, InvalidInput, true),
        (500, Internal, false),
    ] {
        let asking = client.clone().header("status".parse().unwrap(), status.into());
        let message = refusal(asking.call("extracted", ()).await, code);
        assert_eq!(message == "in the app's words", is_shown, "{status}: {message}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_guard_may_be_async_and_cannot_hold_a_list_for_ever() {
    async fn is_ada(caller: &Caller) -> bool {
        let id = caller.principal().map_or("", Principal::id);
        tokio::time::sleep(Duration::from_secs(if id == "stuck" { 999 } else { 1 })).await;
        id == "ada"
    }
    async fn is_anybody(caller: Caller) -> bool {
        caller.principal().is_some()
    }
    /// For Ada.
    #[mcp_tool(guard = is_ada)]
    async fn private() {}
    /// For anybody.
    #[mcp_tool(guard = is_anybody)]
    async fn common() {}
    let as_person = |id| client(tools![private, common]).signed_in(Principal::new(id));
    assert_eq!(as_person("ada").list_tools().await.len(), 2);
    assert_eq!(as_person("ada").call("private", ()).await.unwrap(), "Done.");
    assert_eq!(as_person("eve").list_tools().await.len(), 1);
    refusal(as_person("eve").call("private", ()).await, Forbidden);
    refusal(as_person("stuck").call("private", ()).await, UpstreamUnavailable);
    assert_eq!(as_person("stuck").list_tools().await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_deadline_of_its_own_takes_the_place_of_the_servers() {
    /// May take two minutes.
    #[mcp_tool(read_only, deadline = 120)]
    async fn long(seconds: u64) {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
    }
    /// Must be quick.
    #[mcp_tool(read_only, deadline = 2)]
    async fn short(seconds: u64) {
        long(seconds).await;
    }
    let client = client(tools![long, short]);
    for (tool, limit) in [("long", 120), ("short", 2)] {
        assert_eq!(client.call(tool, json!({ "seconds": limit - 1 })).await.unwrap(), "Done.");
        refusal(client.call(tool, json!({ "seconds": limit + 1 })).await, UpstreamUnavailable);
    }
}
