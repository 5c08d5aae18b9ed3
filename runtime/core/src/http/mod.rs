//! The HTTP surfaces: the endpoint, plain routes, the card and the page script.

pub(crate) mod address;
mod body;
mod card;
mod connection;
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

use axum::body::Body;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::request::Parts;
use http::{HeaderMap, HeaderName, Method, Request, StatusCode, Uri};

use self::address::Proxies;
pub(crate) use self::body::RequestBody;
pub(crate) use self::card::Documents;
use self::origin::{Cors, Origins};
use self::respond::EarlyReply;
use self::route::{Route, Routes};
use crate::call::peer::Peer;
use crate::call::refusal::Refusal;
use crate::call::run::too_long;
use crate::host::{self, Instant};
use crate::protocol::Protocol;
use crate::tool::caller::{Principal, Surface, Visit};
use crate::tool::error::ToolError;

type Response = http::Response<Body>;

pub(crate) type Authenticate = Box<
    dyn Fn(HeaderMap) -> BoxFuture<'static, Result<Option<Principal>, ToolError>> + Send + Sync,
>;

/// The page script sends `page` under this name.
static SURFACE: HeaderName = HeaderName::from_static("toolcast-surface");

pub(crate) struct Endpoint {
    pub protocol: Arc<Protocol>,
    pub routes: Routes,
    pub origins: Origins,
    pub proxies: Proxies,
    pub documents: Documents,
    pub timeouts: serve::Timeouts,
    pub authenticate: Option<Authenticate>,
    #[cfg(feature = "oauth")]
    pub oauth: Option<oauth::ResourceServer>,
    #[cfg(feature = "relay")]
    pub guard: Option<signature::Guard>,
}

/// A request that is to run something, and may. It is small, since each `await` carries it.
struct Admitted {
    method: Method,
    peer: Peer,
    visit: Box<Visit>,
}

impl Endpoint {
    pub fn respond<B: RequestBody>(
        self: Arc<Self>,
        request: Request<B>,
        socket: Option<SocketAddr>,
    ) -> impl Future<Output = Response> + use<B> {
        let (parts, body) = request.into_parts();
        let admitted = self.admit(parts, socket);
        async move {
            let (answered, cors) = match admitted {
                Ok((request, None, cors)) => (self.mcp(request, body).await, cors),
                Ok((request, Some(uri), cors)) => {
                    (Box::pin(self.plain(request, uri, body)).await, cors)
                }
                Err(response) => return *response,
            };
            cors.apply(answered.unwrap_or_else(|refusal| *refusal))
        }
    }

    /// Answers whatever the head alone settles. A plain route also needs its URI.
    fn admit(
        &self,
        parts: Parts,
        socket: Option<SocketAddr>,
    ) -> Result<(Admitted, Option<Box<Uri>>, Cors), EarlyReply> {
        let (route, internal) =
            self.routes.find(parts.uri.path()).ok_or_else(respond::not_found)?;
        let relayed: Option<Peer> = std::cfg_select! {
            feature = "relay" => self.guard.as_ref().map_or(Ok(None), |guard| guard.admit(route, internal, &parts.headers))?,
            _ => None.filter(|_| internal),
        };
        self.origins.check_host(&parts)?;
        if let Route::Document(document) = route {
            return Err(self.document(document, &parts).into());
        }
        let cors = self.origins.check_origin(&parts)?;
        match parts.method {
            Method::OPTIONS => {
                return Err(cors.apply(origin::preflight(&parts.headers, route)).into());
            }
            Method::GET | Method::HEAD if route == Route::Tool => {
                self.origins.check_host_of_get(&parts, relayed.is_some())?;
            }
            _ => {}
        }
        let peer = relayed.unwrap_or_else(|| self.proxies.peer(socket, &parts));
        let Parts { method, uri, headers, extensions, .. } = parts;
        #[cfg(feature = "relay")]
        let headers = signature::Guard::conceal(self.guard.as_ref(), headers);
        let in_page = headers.get(&SURFACE).is_some_and(|surface| surface == "page");
        let surface = if in_page { Surface::InPage } else { Surface::Remote };
        let principal = extensions.get::<Principal>().cloned();
        let visit = Box::new(Visit { principal, surface, headers, extensions, client_name: None });
        Ok((Admitted { method, peer, visit }, (route == Route::Tool).then(|| uri.into()), cors))
    }

    /// Finds out who is calling: by a bearer token, else by the host's middleware, else by its hook.
    async fn identify(&self, visit: &mut Visit, arrived: Instant) -> Result<(), Refusal> {
        let has_oauth = std::cfg_select! { feature = "oauth" => self.oauth.is_some(), _ => false };
        if !has_oauth && self.authenticate.is_none() {
            return Ok(());
        }
        let deadline = arrived + self.protocol.engine.deadline;
        let found = host::before(deadline, Box::pin(self.find_principal(visit))).await;
        found.unwrap_or_else(|| Err(too_long(false).into()))
    }

    async fn find_principal(&self, visit: &mut Visit) -> Result<(), Refusal> {
        #[cfg(feature = "oauth")]
        if let Some(oauth) = &self.oauth {
            visit.principal = oauth.principal(&visit.headers).await?.or(visit.principal.take());
        }
        if let (None, Some(authenticate)) = (&visit.principal, &self.authenticate) {
            let hook = AssertUnwindSafe(async { authenticate(visit.headers.clone()).await })
                .catch_unwind();
            let found = hook.await.unwrap_or_else(|_| Err("the authenticate hook panicked".into()));
            visit.principal = found.inspect_err(|error| error.log("authenticate"))?;
        }
        Ok(())
    }

    /// Says in the status and headers why the call path refused.
    #[cfg_attr(not(feature = "oauth"), expect(clippy::unused_self, unused_variables))]
    fn explain(&self, response: &mut Response, refusal: &Refusal, surface: Surface) {
        respond::retry_after(response, Some(refusal.remedy));
        // An agent in the page has the visitor's session, and cannot start an OAuth sign-in.
        #[cfg(feature = "oauth")]
        if let Some(oauth) = self.oauth.as_ref().filter(|_| surface == Surface::Remote) {
            oauth.challenge(response, refusal);
        }
        if response.status() == StatusCode::UNAUTHORIZED {
            // HTTP requires a challenge with this status.
            let challenges = response.headers_mut().entry(http::header::WWW_AUTHENTICATE);
            challenges.or_insert(http::HeaderValue::from_static("Bearer"));
        }
    }
}

/// The items of a comma-separated header, over all of its lines.
fn list_items(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim)
}

/// reqwest fails on a machine without CA certificates, even if no request is to use TLS.
#[cfg(any(feature = "oauth", feature = "relay"))]
fn client_builder(uses_tls: bool) -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder();
    if uses_tls { builder } else { builder.tls_certs_only([]) }
}
