//! The edge that owns the public path: it rate-limits, signs and forwards.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Request, StatusCode, header};
use tower_service::Service;

use super::address::{FORWARDED_FOR, LOOPBACK, Proxies};
use super::origin::{self, Site};
use super::respond::{self, Refusal};
use super::route::Routes;
use super::signature::{Guard, Transport};
use super::{RequestBody, Response, body, list_items};
use crate::call::rate::{Limiter, Payer, Peer};
use crate::protocol::error::RpcError;
use crate::server::BuildError;
use crate::tool::definition::RateLimit;
use crate::tool::error::{BoxError, Detail};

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
        super::serve::serve(listener, super::READ_TIMEOUT, respond, shutdown).await;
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

    /// How long the app has for its whole reply. Default: 55 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Checks the settings.
    pub fn build(self) -> Result<Relay, BuildError> {
        let limit = self.rate_limit;
        let client =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy();
        Ok(Relay(Arc::new(Inner {
            upstream: Site::parse("the upstream", &self.upstream)?,
            routes: Routes {
                endpoint: Routes::endpoint(&self.path)?,
                well_known: true,
                plain: true,
                internal: false,
            },
            guard: self.transport.guard()?,
            proxies: Proxies::new(&self.trusted_proxies, FORWARDED_FOR, false)?,
            per_host: Limiter::new(limit),
            per_address: Limiter::new(RateLimit::new(
                limit.calls().saturating_mul(HOSTS_PER_ADDRESS),
                limit.period(),
            )),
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
        let peer = match self.proxies.peer(socket, &parts) {
            // At the edge nobody is exempt.
            Peer::Local => Peer::Address(std::net::Ipv4Addr::LOCALHOST.into()),
            peer => peer,
        };
        let mut response = self.forward(parts, body, peer).await.unwrap_or_else(|refusal| *refusal);
        let headers = response.headers_mut();
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        headers.insert(&self.guard.header, HeaderValue::from_static(Transport::MARKER));
        response
    }

    async fn forward(
        &self,
        parts: Parts,
        body: impl RequestBody,
        peer: Peer,
    ) -> Result<Response, Refusal> {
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
        let body = body::read(body, self.max_body_bytes, super::READ_TIMEOUT).await?;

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

        let request = self
            .client
            .request(parts.method, url)
            .headers(headers)
            .body(body)
            .timeout(self.timeout);
        let failed = |status, message| Refusal::from(RpcError::transport(status, message));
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

    fn limit(&self, peer: Peer, parts: &Parts) -> Result<(), Refusal> {
        let Some(payer) = Payer::of(peer) else { return Ok(()) };
        let host = origin::host(parts)
            .map(|host| origin::without_port(host).trim_end_matches('.').to_ascii_lowercase());
        self.per_address.take(payer, ()).and_then(|()| self.per_host.take(payer, host)).map_err(
            |error| {
                let detail = error.detail();
                let mut refusal = Refusal::from(RpcError::from(error));
                if let Detail::RetryAfter(wait) = detail {
                    respond::retry_after(&mut refusal, wait);
                }
                refusal
            },
        )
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
