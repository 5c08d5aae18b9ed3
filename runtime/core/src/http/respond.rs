//! The replies that several routes share.

use std::hash::{DefaultHasher, Hasher};

use axum::body::Body;
use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::{HeaderMap, StatusCode};

use super::{Response, list_items};
use crate::call::refusal::Remedy;
use crate::protocol::{self, error::RpcError};

pub(super) const JSON: &str = "application/json";

/// A reply that ends a request early, mostly a refusal. It is boxed to keep results small.
pub(super) type EarlyReply = Box<Response>;

impl From<RpcError> for EarlyReply {
    fn from(refusal: RpcError) -> Self {
        Box::new(error(refusal))
    }
}

pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = status;
    response
}

pub(super) fn json(status: StatusCode, body: Vec<u8>) -> Response {
    if body.is_empty() {
        return empty(status);
    }
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, const { HeaderValue::from_static(JSON) });
    response
}

pub(super) fn error(error: RpcError) -> Response {
    reply(error.into_response(None))
}

/// A reply of the protocol's.
pub(super) fn reply(reply: protocol::Response) -> Response {
    let mut response = json(reply.status, reply.body);
    retry_after(&mut response, reply.refusal.map(|refusal| refusal.remedy));
    response
}

pub(super) fn not_found() -> Response {
    error(RpcError::transport(StatusCode::NOT_FOUND, "Nothing is served at this path."))
}

pub(super) fn method_not_allowed(allow: &'static str) -> Response {
    let refusal =
        RpcError::transport(StatusCode::METHOD_NOT_ALLOWED, format!("This path takes {allow}."));
    with(error(refusal), [(header::ALLOW, allow)])
}

pub(super) fn retry_after(response: &mut Response, remedy: Option<Remedy>) {
    if let Some(Remedy::Wait(seconds)) = remedy {
        response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    }
}

pub(super) fn with<const N: usize>(
    mut response: Response,
    headers: [(header::HeaderName, &'static str); N],
) -> Response {
    for (name, value) in headers {
        response.headers_mut().append(name, HeaderValue::from_static(value));
    }
    response
}

/// A body with its entity tag.
#[derive(Clone)]
pub(super) struct Tagged {
    body: Bytes,
    tag: HeaderValue,
}

impl Tagged {
    pub fn new(body: impl Into<Bytes>) -> Self {
        let (body, mut hasher) = (body.into(), DefaultHasher::new());
        hasher.write(&body);
        let tag =
            format!("\"{:016x}\"", hasher.finish()).try_into().expect("hex digits fit a header");
        Self { body, tag }
    }

    /// The body, or 304 if the client already has it.
    pub fn respond(&self, request: &HeaderMap, content_type: &'static str) -> Response {
        let mut known =
            list_items(request, header::IF_NONE_MATCH).map(|tag| tag.trim_start_matches("W/"));
        let mut response = if known.any(|tag| tag == "*" || self.tag == tag) {
            empty(StatusCode::NOT_MODIFIED)
        } else {
            let headers =
                [(header::CONTENT_TYPE, content_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
            with(Response::new(self.body.clone().into()), headers)
        };
        response.headers_mut().insert(header::ETAG, self.tag.clone());
        response
    }
}
