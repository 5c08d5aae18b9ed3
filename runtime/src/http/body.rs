//! Reads a request's body within its limits of size and time.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};

use crate::protocol::error::RpcError;
use crate::tool::error::BoxError;

pub(crate) trait RequestBody:
    http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static
{
}

impl<B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static> RequestBody for B {}

/// Another site can post the types that a form can, cookies and all, without a preflight.
pub(super) fn require_json(headers: &HeaderMap) -> Result<(), RpcError> {
    let sent = headers.get(header::CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
    let media_type = sent.split(|byte| *byte == b';').next().unwrap_or_default();
    if media_type.trim_ascii().eq_ignore_ascii_case(b"application/json") {
        return Ok(());
    }
    Err(RpcError::transport(
        StatusCode::UNSUPPORTED_MEDIA_TYPE,
        "Send `Content-Type: application/json`.",
    ))
}

pub(super) async fn read(
    body: impl RequestBody,
    limit: usize,
    patience: Duration,
) -> Result<Bytes, RpcError> {
    if body.size_hint().lower() > limit as u64 {
        return Err(RpcError::too_large(limit));
    }
    match tokio::time::timeout(patience, pin!(Limited::new(body, limit)).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(RpcError::too_large(limit)),
        Ok(Err(_)) => Err(RpcError::transport(StatusCode::BAD_REQUEST, "The body broke off.")),
        Err(_) => {
            Err(RpcError::transport(StatusCode::REQUEST_TIMEOUT, "The body came too slowly."))
        }
    }
}
