//! The HTTP surfaces: the endpoint, plain routes, the card and the page script.

pub(crate) mod address;
mod body;
mod card;
pub(crate) mod discovery;
pub(crate) mod form;
mod mcp;
#[cfg(feature = "oauth")]
pub(crate) mod oauth;
pub(crate) mod origin;
mod plain;
#[cfg(feature = "relay")]
pub(crate) mod relay;
mod respond;
pub(crate) mod route;
pub(crate) mod script;
pub(crate) mod serve;
#[cfg(feature = "relay")]
pub(crate) mod signature;

use std::net::SocketAddr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::request::Parts;
use http::{HeaderMap, HeaderName, Request, StatusCode};

use self::address::Proxies;
pub(crate) use self::body::RequestBody;
pub(crate) use self::card::Documents;
use self::origin::Origins;
use self::route::{Route, Routes};
use crate::call::rate::Peer;
use crate::protocol::error::{RpcError, status_of};
use crate::protocol::{self, Protocol};
use crate::tool::caller::{Principal, Surface, Visit};
use crate::tool::error::{Detail, ErrorCode, ToolError};

type Response = http::Response<Body>;

pub(crate) type Authenticate = Box<
    dyn Fn(HeaderMap) -> BoxFuture<'static, Result<Option<Principal>, ToolError>> + Send + Sync,
>;

/// How long a client has for its headers, and again for its body.
pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// The page script sends `page` under this name.
static SURFACE: HeaderName = HeaderName::from_static("toolcast-surface");

pub(crate) struct Endpoint {
    pub protocol: Arc<Protocol>,
    pub routes: Routes,
    pub origins: Origins,
    pub proxies: Proxies,
    pub documents: Documents,
    pub read_timeout: Duration,
    pub authenticate: Option<Authenticate>,
    #[cfg(feature = "oauth")]
    pub oauth: Option<oauth::ResourceServer>,
    #[cfg(feature = "relay")]
    pub guard: Option<signature::Guard>,
}

impl Endpoint {
    pub async fn respond(
        self: Arc<Self>,
        request: Request<impl RequestBody>,
        socket: Option<SocketAddr>,
    ) -> Response {
        let (parts, body) = request.into_parts();
        let Some((route, internal)) = self.routes.find(parts.uri.path()) else {
            return respond::not_found();
        };
        let relayed = match self.through_relay(route, internal, &parts) {
            Ok(relayed) => relayed,
            Err(refusal) => return respond::error(refusal),
        };
        if let Err(refusal) = self.origins.check_host(&parts) {
            return respond::error(refusal);
        }
        let cors = match route {
            Route::Mcp | Route::Tool => self.origins.check_origin(&parts),
            Route::Document(document) => return self.document(document, &parts),
        };
        let cors = match cors {
            Ok(cors) => cors,
            Err(refusal) => return respond::error(refusal),
        };
        let peer = relayed.unwrap_or_else(|| self.proxies.peer(socket, &parts));
        let answered = match route {
            _ if parts.method == http::Method::OPTIONS => {
                Ok(origin::preflight(&parts.headers, route))
            }
            Route::Tool => Box::pin(self.plain(parts, body, peer)).await,
            _ => self.mcp(parts, body, peer).await,
        };
        cors.apply(answered.unwrap_or_else(|refusal| *refusal))
    }

    /// The client behind a signed request. With the relay's guard on, others may be refused.
    #[cfg(feature = "relay")]
    fn through_relay(
        &self,
        route: Route,
        internal: bool,
        parts: &Parts,
    ) -> Result<Option<Peer>, RpcError> {
        self.guard.as_ref().map_or(Ok(None), |guard| guard.admit(route, internal, &parts.headers))
    }

    #[cfg(not(feature = "relay"))]
    #[expect(clippy::unused_self, clippy::unnecessary_wraps, reason = "it stands in for the guard")]
    fn through_relay(&self, _: Route, _: bool, _: &Parts) -> Result<Option<Peer>, RpcError> {
        Ok(None)
    }

    /// Finds out who is calling.
    async fn visit(&self, parts: Parts) -> Result<Visit, ToolError> {
        let Parts { headers, extensions, .. } = parts;
        #[cfg(feature = "relay")]
        let headers = signature::Guard::conceal(self.guard.as_ref(), headers);
        let mut principal = extensions.get::<Principal>().cloned();
        #[cfg(feature = "oauth")]
        if let Some(oauth) = &self.oauth {
            principal = Box::pin(oauth.principal(&headers)).await?.or(principal);
        }
        if let (None, Some(authenticate)) = (&principal, &self.authenticate) {
            let hook =
                AssertUnwindSafe(async { authenticate(headers.clone()).await }).catch_unwind();
            let found = hook.await.unwrap_or_else(|_| Err("the authenticate hook panicked".into()));
            principal = found.inspect_err(|error| error.log("authenticate"))?;
        }
        let in_page = headers.get(&SURFACE).is_some_and(|surface| surface == "page");
        let surface = if in_page { Surface::InPage } else { Surface::Remote };
        Ok(Visit { principal, surface, headers, extensions, client_name: None })
    }

    /// The refusal of credentials that could not be checked, or did not hold.
    fn unidentified(error: ToolError) -> protocol::Response {
        let status = status_of(error.code());
        RpcError::from(error).with_status(status).into_response(None)
    }

    /// Says in the status and headers why the call path refused.
    fn explain(
        &self,
        response: &mut Response,
        refusal: Option<(ErrorCode, Detail)>,
        surface: Surface,
    ) {
        match refusal {
            Some((_, Detail::RetryAfter(wait))) => respond::retry_after(response, wait),
            // An agent in the page has the visitor's session, and cannot start an OAuth sign-in.
            #[cfg(feature = "oauth")]
            Some((code, detail)) if surface == Surface::Remote => {
                self.oauth.iter().for_each(|oauth| oauth.challenge(response, code, detail));
            }
            _ => _ = surface,
        }
        if response.status() == StatusCode::UNAUTHORIZED {
            // HTTP requires a challenge with this status.
            let challenges = response.headers_mut().entry(http::header::WWW_AUTHENTICATE);
            challenges.or_insert(http::HeaderValue::from_static("Bearer"));
        }
    }
}
