//! A demo sign-in: anybody may be either guest, with no password. Put your own in its place.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::post;
use axum::{Form, Router};
use axum_extra::extract::cookie::{Cookie, Key, SameSite, SignedCookieJar};
use serde::Deserialize;
use toolcast::Principal;
use tower_http::csrf::CsrfLayer;

pub const GUESTS: [&str; 2] = ["guest-one", "guest-two"];
const COOKIE: &str = "bistro_guest";

#[derive(Clone)]
pub struct Sessions {
    key: Key,
    https: bool,
}

impl Sessions {
    /// The key is new each time, so a restart signs everybody out.
    pub fn new(https: bool) -> Self {
        Self { key: Key::generate(), https }
    }

    /// Who is signed in. The page and the tools both ask here.
    pub fn guest(&self, headers: &HeaderMap) -> Option<Principal> {
        self.jar(headers).get(COOKIE).map(|cookie| Principal::new(cookie.value()))
    }

    pub fn router(self) -> Router {
        Router::new()
            .route("/sign-in", post(sign_in))
            .route("/sign-out", post(sign_out))
            .route_layer(CsrfLayer::new())
            .with_state(self)
    }

    fn jar(&self, headers: &HeaderMap) -> SignedCookieJar {
        SignedCookieJar::from_headers(headers, self.key.clone())
    }
}

#[derive(Deserialize)]
struct SignIn {
    guest: String,
}

async fn sign_in(
    State(sessions): State<Sessions>,
    headers: HeaderMap,
    Form(SignIn { guest }): Form<SignIn>,
) -> Result<(SignedCookieJar, Redirect), StatusCode> {
    if !GUESTS.contains(&guest.as_str()) {
        return Err(StatusCode::FORBIDDEN);
    }
    let cookie = Cookie::build((COOKIE, guest))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(sessions.https);
    Ok((sessions.jar(&headers).add(cookie), Redirect::to("/#account")))
}

async fn sign_out(
    State(sessions): State<Sessions>,
    headers: HeaderMap,
) -> (SignedCookieJar, Redirect) {
    (sessions.jar(&headers).remove(Cookie::build(COOKIE).path("/")), Redirect::to("/#account"))
}
