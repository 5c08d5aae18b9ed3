//! The edge that owns the public path: it rate-limits, signs and forwards.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, StatusCode, header};
use tower_service::Service;

use super::address::{FORWARDED_FOR, LOOPBACK, Proxies};
use super::origin::{self, Cors, Site};
use super::respond::{self, EarlyReply};
use super::route::Routes;
use super::serve::{Timeouts, serve};
use super::signature::{Guard, Transport};
use super::{RequestBody, Response, body, client_builder, list_items};
use crate::call::limiter::Limiter;
use crate::call::memory::Memory;
use crate::call::peer::{Payer, Peer};
use crate::host;
use crate::protocol::error::RpcError;
use crate::server::BuildError;
use crate::tool::definition::RateLimit;
use crate::tool::error::BoxError;

/// The client chooses the `Host`, so one address gets only this many hosts' worth of calls.
const HOSTS_PER_ADDRESS: u32 = 4;

/// A tower service that stands in front of an app built with
/// [`behind_relay`](crate::ServerBuilder::behind_relay).
#[derive(Clone)]
pub struct Relay(Arc<Inner>);

struct Inner {
    upstream: Site,
    routes: Routes,
    guard: Guard,
    proxies: Proxies,
    per_host: Limiter,
    per_address: Limiter,
    max_body_bytes: usize,
    timeout: Duration,
    client: reqwest::Client,
    memory: Memory,
    /// The origins that the app has let send cookies, so that the relay's own refusals can too.
    trusted_origins: Mutex<HashSet<HeaderValue>>,
}

/// The settings of a [`Relay`].
#[derive(Debug)]
#[must_use]
pub struct RelayBuilder {
    upstream: String,
    transport: Transport,
    path: String,
    rate_limit: RateLimit,
    trusted_proxies: Vec<String>,
    max_body_bytes: usize,
    timeout: Duration,
}

impl Relay {
    /// A relay to the app at `upstream`, such as `http://10.0.0.5:3000`.
    pub fn builder(upstream: &str, transport: Transport) -> RelayBuilder {
        RelayBuilder {
            upstream: upstream.into(),
            transport,
            path: "/api/mcp".into(),
            rate_limit: RateLimit::per_minute(60),
            trusted_proxies: LOOPBACK.map(Into::into).into(),
            max_body_bytes: 64 * 1024,
            timeout: Duration::from_secs(55),
        }
    }

    /// Serves on this listener until `shutdown` ends, with the bounds of
    /// [`Server::serve`](crate::Server::serve).
    pub async fn serve_on(
        &self,
        listener: tokio::net::TcpListener,
        shutdown: impl Future<Output = ()>,
    ) {
        let relay = Arc::clone(&self.0);
        let respond = move |request, peer| Arc::clone(&relay).respond(request, Some(peer));
        let mut open = serve(listener, Timeouts::default(), respond, shutdown).await;
        // The relay cannot tell a write from a read, so it waits for the app as long as it ever does.
        host::within(self.0.timeout, open.closed()).await;
    }
}

impl RelayBuilder {
    /// The endpoint's path, here and on the app. Default: `/api/mcp`.
    pub fn path(self, path: &str) -> Self {
        Self { path: path.into(), ..self }
    }

    /// Requests for each address and host. Default: 60 a minute.
    pub fn rate_limit(self, rate_limit: RateLimit) -> Self {
        Self { rate_limit, ..self }
    }

    /// The proxies in front of the relay whose `X-Forwarded-For` is believed. Default: loopback.
    pub fn trusted_proxies(self, proxies: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { trusted_proxies: proxies.into_iter().map(Into::into).collect(), ..self }
    }

    /// The largest request body. Default: 64 KiB.
    pub fn max_body_bytes(self, max_body_bytes: usize) -> Self {
        Self { max_body_bytes, ..self }
    }

    /// How long the app may be silent, before its reply or within it. Default: 55 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Checks the settings.
    pub fn build(self) -> Result<Relay, BuildError> {
        let limit = self.rate_limit;
        let upstream = Site::parse("the upstream", &self.upstream)?;
        let client = client_builder(upstream.origin.starts_with("https:"))
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .read_timeout(self.timeout)
            // Before the app does, which would fail a request that is just setting out.
            .pool_idle_timeout(Duration::from_mins(1));
        Ok(Relay(Arc::new(Inner {
            upstream,
            routes: Routes {
                endpoint: Routes::endpoint(&self.path)?,
                well_known: true,
                plain: true,
                internal: false,
            },
            guard: self.transport.guard()?,
            proxies: Proxies::new(&self.trusted_proxies, FORWARDED_FOR, true)?,
            per_host: Limiter::new(limit, Limiter::CROWD),
            per_address: Limiter::new(limit.times(HOSTS_PER_ADDRESS), Limiter::CROWD),
            memory: Memory::new(self.max_body_bytes),
            trusted_origins: Mutex::default(),
            max_body_bytes: self.max_body_bytes,
            timeout: self.timeout,
            client: client.build().map_err(|error| error.to_string())?,
        })))
    }
}

impl<B> Service<Request<B>> for Relay
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let response = Arc::clone(&self.0).respond(request, None);
        Box::pin(async { Ok(response.await) })
    }
}

impl Inner {
    async fn respond(
        self: Arc<Self>,
        request: Request<impl RequestBody>,
        socket: Option<std::net::SocketAddr>,
    ) -> Response {
        let (parts, body) = request.into_parts();
        let peer = self.proxies.peer(socket, &parts);
        let origin = parts.headers.get(header::ORIGIN).cloned();
        let mut response = match self.forward(parts, body, peer).await {
            Ok(response) => {
                self.learn_cors(&response);
                response
            }
            Err(refusal) => self.cors(origin).apply(*refusal),
        };
        let headers = response.headers_mut();
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        headers.insert(&self.guard.header, HeaderValue::from_static(Transport::MARKER));
        response
    }

    fn learn_cors(&self, response: &Response) {
        const MOST_ORIGINS: usize = 256;
        let headers = response.headers();
        if headers.contains_key(header::ACCESS_CONTROL_ALLOW_CREDENTIALS)
            && let Some(origin) = headers.get(header::ACCESS_CONTROL_ALLOW_ORIGIN)
            && let mut known = self.trusted_origins()
            && known.len() < MOST_ORIGINS
            && !known.contains(origin)
        {
            // A copy, since the value shares the whole buffer that it was read into.
            known.extend(HeaderValue::from_bytes(origin.as_bytes()));
        }
    }

    /// The relay's own refusals tell nothing of the app, so any page may read them.
    fn cors(&self, origin: Option<HeaderValue>) -> Cors {
        match origin {
            Some(origin) if self.trusted_origins().contains(&origin) => {
                Cors::WithCredentials(origin)
            }
            Some(origin) => Cors::WithoutCredentials(origin),
            None => Cors::Unneeded,
        }
    }

    fn trusted_origins(&self) -> MutexGuard<'_, HashSet<HeaderValue>> {
        self.trusted_origins.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn forward(
        &self,
        parts: Parts,
        body: impl RequestBody,
        peer: Peer,
    ) -> Result<Response, EarlyReply> {
        // Only known routes, so that the signature opens nothing else on the app.
        self.routes.find(parts.uri.path()).ok_or_else(|| Box::new(respond::not_found()))?;
        let unset = || {
            RpcError::transport(
                StatusCode::SERVICE_UNAVAILABLE,
                "The relay has no secret to sign with.",
            )
        };
        let signature = self.guard.signature.clone().ok_or_else(unset)?;
        self.limit(peer, &parts)?;
        let mut memory = self.memory.grant_to(peer);
        let body = body::read(body, self.max_body_bytes, Timeouts::READ, &mut memory).await?;

        let target = parts.uri.path_and_query().map_or("", |target| target.as_str());
        let under_endpoint = target.strip_prefix(&self.routes.endpoint);
        let url = match under_endpoint.filter(|rest| !rest.starts_with("/.well-known/")) {
            Some(rest) => {
                let internal = self.routes.internal_suffix();
                format!("{}{}{internal}{rest}", self.upstream.url, self.routes.endpoint)
            }
            None => format!("{}{target}", self.upstream.url),
        };
        let host = origin::host(&parts).and_then(|host| HeaderValue::from_str(host).ok());
        let mut headers = end_to_end(parts.headers);
        for untrusted in [
            "host",
            "content-length",
            "expect",
            "forwarded",
            "x-real-ip",
            origin::FORWARDED_HOST,
            FORWARDED_FOR,
        ] {
            headers.remove(untrusted);
        }
        if let Peer::Address(client) = peer {
            headers.insert(
                FORWARDED_FOR,
                client.to_string().try_into().expect("an address fits a header"),
            );
        }
        headers.extend(host.map(|host| (HeaderName::from_static(origin::FORWARDED_HOST), host)));
        headers.insert(&self.guard.header, signature);

        let request = self.client.request(parts.method, url).headers(headers).body(body);
        let failed = |status, message| EarlyReply::from(RpcError::transport(status, message));
        match request.send().await {
            // A redirect would send the client past the relay, or name an internal address.
            Ok(reply)
                if reply.headers().contains_key(header::LOCATION)
                    && reply.status().is_redirection() =>
            {
                Err(failed(
                    StatusCode::BAD_GATEWAY,
                    "The server behind the relay answered with a redirect.",
                ))
            }
            Ok(reply) => {
                let (mut parts, body) = http::Response::from(reply).into_parts();
                (parts.headers, parts.version) =
                    (end_to_end(parts.headers), http::Version::default());
                Ok(Response::from_parts(parts, Body::new(body)))
            }
            Err(error) => {
                tracing::warn!(error = ?error.without_url(), "the upstream failed");
                Err(failed(
                    StatusCode::BAD_GATEWAY,
                    "The server behind the relay did not answer. A call may still have taken effect.",
                ))
            }
        }
    }

    fn limit(&self, peer: Peer, parts: &Parts) -> Result<(), EarlyReply> {
        let Some(payer) = Payer::at(peer) else { return Ok(()) };
        let host = origin::host(parts)
            .map(|host| origin::without_port(host).trim_end_matches('.').to_ascii_lowercase());
        // A page can read a refusal only if its preflight has passed, so those count apart.
        let is_preflight = parts.method == Method::OPTIONS;
        let taken = self.per_address.take(payer, is_preflight);
        let taken = taken.and_then(|()| self.per_host.take(payer, (host, is_preflight)));
        taken.map_err(|refusal| RpcError::from(refusal).into())
    }
}

/// Removes the headers that belong to one connection (RFC 9110, 7.6.1).
fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    let listed: Vec<HeaderName> =
        list_items(&headers, header::CONNECTION).filter_map(|name| name.parse().ok()).collect();
    let always = [
        "connection",
        "keep-alive",
        "proxy-connection",
        "proxy-authorization",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    ];
    for name in listed.into_iter().chain(always.map(HeaderName::from_static)) {
        headers.remove(name);
    }
    headers
}
