//! Which hosts and origins a server answers. A request's own headers never widen that.

use std::net::IpAddr;

use http::header::{self, HeaderValue};
use http::request::Parts;
use http::{HeaderMap, StatusCode, Uri};

use super::respond::{self, Response};
use crate::protocol::RpcError;
use crate::shape::Quoted;

/// Where the relay names the host that it was asked for. It counts only on a signed request.
pub(crate) const FORWARDED_HOST: &str = "x-forwarded-host";

pub(crate) struct Origins {
    /// Without one, the server is local.
    pub base: Option<Site>,
    listed: Vec<Site>,
    any: bool,
}

/// An absolute URL, spelt as browsers spell an origin.
#[derive(Clone)]
pub(crate) struct Site {
    pub origin: String,
    pub host: String,
    /// The origin and any path, without a trailing slash.
    pub url: String,
}

impl Site {
    /// A URL on the web. `setting` names it in the error.
    pub fn parse(setting: &str, url: &str) -> Result<Self, String> {
        Self::with_scheme(setting, url, |scheme| matches!(scheme, "http" | "https"))
    }

    fn with_scheme(setting: &str, url: &str, is_allowed: fn(&str) -> bool) -> Result<Self, String> {
        let wrong = || format!("{setting} `{url}` is not a URL like \"https://shop.example\"");
        let uri: Uri = url.trim().parse().map_err(|_| wrong())?;
        let (Some(scheme), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            return Err(wrong());
        };
        let scheme = scheme.to_ascii_lowercase();
        let host = authority.host().to_ascii_lowercase();
        let port = match (scheme.as_str(), authority.port_u16()) {
            ("http", Some(80)) | ("https", Some(443)) | (_, None) => String::new(),
            (_, Some(port)) => format!(":{port}"),
        };
        if !is_allowed(&scheme)
            || host.is_empty()
            || !url.is_ascii()
            || url.contains(['@', '?', '#', '*', '"', '\\'])
        {
            return Err(wrong());
        }
        let origin = format!("{scheme}://{host}{port}");
        Ok(Self { url: format!("{origin}{}", uri.path().trim_end_matches('/')), origin, host })
    }
}

/// What a cross-origin page may do with the reply.
pub(crate) enum Cors {
    /// No `Origin` was sent, or it is the page's own.
    Unneeded,
    WithoutCredentials(HeaderValue),
    WithCredentials(HeaderValue),
}

impl Origins {
    pub fn new(base_url: Option<&str>, allowed: &[String]) -> Result<Self, String> {
        let listed = allowed.iter().filter(|origin| *origin != "*");
        Ok(Self {
            base: base_url.map(|url| Site::parse("base_url", url)).transpose()?,
            // An app or a browser extension has an origin in a scheme of its own.
            listed: listed
                .map(|origin| Site::with_scheme("allowed_origins", origin, |_| true))
                .collect::<Result<_, _>>()?,
            any: allowed.iter().any(|origin| origin == "*"),
        })
    }

    /// A local server answers only to loopback names, so that DNS rebinding cannot reach it.
    /// A public one may be behind a proxy that rewrites `Host`, and relies on `Origin`.
    pub(crate) fn check_host(&self, parts: &Parts) -> Result<(), RpcError> {
        match host(parts) {
            Some(host) if self.base.is_none() && !is_loopback(host) => Err(forbidden(format!(
                "The host {} is not a loopback address. Set `base_url` to serve a public site.",
                Quoted(host)
            ))),
            _ => Ok(()),
        }
    }

    /// A page's GET of its own origin has no `Origin`, so there the host must rule out rebinding,
    /// which takes a DNS name with a dot.
    pub(crate) fn check_host_of_get(&self, parts: &Parts, relayed: bool) -> Result<(), RpcError> {
        let forwarded = parts.headers.get(FORWARDED_HOST).filter(|_| relayed);
        let Some(host) = forwarded.and_then(|host| host.to_str().ok()).or_else(|| host(parts))
        else {
            return Ok(());
        };
        let name = without_port(host);
        let known =
            self.base.iter().chain(&self.listed).any(|site| site.host.eq_ignore_ascii_case(name));
        if known
            || self.any
            || is_loopback(host)
            || !name.contains('.')
            || name.parse::<IpAddr>().is_ok()
        {
            return Ok(());
        }
        Err(forbidden(format!(
            "The host {} is not that of `base_url` or `allowed_origins`.",
            Quoted(host)
        )))
    }

    pub(crate) fn check_origin(&self, parts: &Parts) -> Result<Cors, RpcError> {
        let Some(sent) = parts.headers.get(header::ORIGIN) else { return Ok(Cors::Unneeded) };
        let origin = sent.to_str().unwrap_or_default();
        let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
        let local = authority.filter(|authority| is_loopback(authority));
        if self.base.iter().chain(&self.listed).any(|site| site.origin.eq_ignore_ascii_case(origin))
        {
            Ok(Cors::WithCredentials(sent.clone()))
        } else if self.any {
            Ok(Cors::WithoutCredentials(HeaderValue::from_static("*")))
        } else if local.is_some() && (self.base.is_none() || local == host(parts)) {
            Ok(Cors::WithoutCredentials(sent.clone()))
        } else {
            Err(forbidden(format!(
                "The origin {} is not allowed. Set `base_url` to it, or add it to `allowed_origins`.",
                Quoted(origin)
            )))
        }
    }

    /// What the server's URLs begin with. A local one has only the loopback address that it was
    /// reached at, which [`Self::check_host`] has vouched for.
    pub(crate) fn url(&self, parts: &Parts) -> String {
        let local = || format!("http://{}", host(parts).unwrap_or("127.0.0.1"));
        self.base.as_ref().map_or_else(local, |site| site.url.clone())
    }
}

impl Cors {
    pub fn apply(self, response: Response) -> Response {
        let (origin, mut response) = match self {
            Self::Unneeded => return response,
            Self::WithoutCredentials(origin) => (origin, response),
            Self::WithCredentials(origin) => (
                origin,
                respond::with(response, [(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, "true")]),
            ),
        };
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        let exposed = (
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            "WWW-Authenticate, Retry-After, ETag, Mcp-Session-Id",
        );
        respond::with(response, [(header::VARY, "Origin"), exposed])
    }
}

/// Allows whatever headers are asked for, since `Mcp-Param-*` names cannot be listed in advance.
pub(crate) fn preflight(request: &HeaderMap, methods: &'static str) -> Response {
    let usual = "Content-Type, Authorization, If-None-Match, MCP-Protocol-Version, Mcp-Method, Mcp-Name, Mcp-Session-Id";
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, methods),
        (header::ACCESS_CONTROL_MAX_AGE, "7200"),
        (header::ALLOW, methods),
    ];
    let mut response = respond::with(respond::empty(StatusCode::NO_CONTENT), headers);
    let asked = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let allowed = asked.unwrap_or(HeaderValue::from_static(usual));
    response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_HEADERS, allowed);
    response
}

fn forbidden(message: String) -> RpcError {
    RpcError::transport(StatusCode::FORBIDDEN, message)
}

/// The host and port that the request names. HTTP/2 has them in the URI.
pub(crate) fn host(parts: &Parts) -> Option<&str> {
    let header = parts.headers.get(header::HOST).map(|host| host.to_str().unwrap_or_default());
    header.or_else(|| parts.uri.authority().map(http::uri::Authority::as_str))
}

pub(crate) fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => authority,
    }
}

pub(crate) fn is_loopback(authority: &str) -> bool {
    let name = without_port(authority);
    let address = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
    matches!(name, "127.0.0.1" | "localhost")
        || address.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
        || name.to_ascii_lowercase().strip_suffix("localhost").is_some_and(|labels| {
            labels.is_empty()
                || (labels.ends_with('.') && crate::shape::text::is_word(labels, ".-"))
        })
}
