//! Reads a request's body within its limits of size and time.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::{HeaderMap, StatusCode, header};
use http_body::Body;
use http_body_util::{BodyExt, LengthLimitError, Limited};

use crate::protocol::error::RpcError;
use crate::tool::error::BoxError;

pub(crate) trait RequestBody:
    Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static
{
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static> RequestBody for B {}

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
    let mut body = pin!(Limited::new(body, limit));
    let whole = async {
        // Most bodies are one chunk that came with the head, and need no copy and no second wait.
        let (mut last, mut joined) = (Bytes::new(), Vec::new());
        while !body.is_end_stream()
            && let Some(frame) = body.frame().await
        {
            joined.extend_from_slice(&std::mem::replace(
                &mut last,
                frame?.into_data().unwrap_or_default(),
            ));
        }
        if !joined.is_empty() {
            joined.extend_from_slice(&last);
        }
        Ok::<_, BoxError>(if joined.is_empty() { last } else { joined.into() })
    };
    let mut whole = pin!(whole);
    let read = match whole.as_mut().now_or_never() {
        Some(read) => Ok(read),
        None => tokio::time::timeout(patience, whole).await,
    };
    read.map_err(|_| RpcError::transport(StatusCode::REQUEST_TIMEOUT, "The body came too slowly."))?
        .map_err(|error| {
            if error.is::<LengthLimitError>() {
                return RpcError::too_large(limit);
            }
            RpcError::transport(StatusCode::BAD_REQUEST, "The body broke off.")
        })
}
