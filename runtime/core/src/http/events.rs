//! Messages as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, HeaderName, header};
use http_body::Frame;
use http_body_util::StreamBody;

use super::respond::{self, Response, list_items};
use crate::host;
use crate::protocol::Messages;

const EVENT_STREAM: &str = "text/event-stream";
/// Proxies close what has been silent for a minute, and some do so after half of one.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

/// Marks a stream of changes, which has no end that a relay could wait for.
pub(crate) const LISTENING: HeaderName = HeaderName::from_static("toolcast-listening");

pub(super) fn are_accepted(headers: &HeaderMap) -> bool {
    list_items(headers, header::ACCEPT).any(|range| {
        let mut parts = range.split(';').map(str::trim);
        parts.next().is_some_and(|media_type| media_type.eq_ignore_ascii_case(EVENT_STREAM))
            && !parts.any(|weight| {
                weight.strip_prefix("q=").and_then(|q| q.parse().ok()) == Some(0.0_f32)
            })
    })
}

/// An empty message is sent as a comment, as is a silence.
pub(super) fn respond(messages: Messages) -> Response {
    let frames = stream::unfold(messages, async |mut messages| {
        let message =
            host::within(KEEP_ALIVE, messages.next()).await.unwrap_or(Some(Vec::new()))?;
        let event = match &message[..] {
            b"" => COMMENT,
            message => [b"data: ", message, b"\n\n"].concat().into(),
        };
        Some((Ok::<_, Infallible>(Frame::data(event)), messages))
    });
    let unbuffered = (HeaderName::from_static("x-accel-buffering"), "no");
    let response = respond::cached(respond::streamed(StreamBody::new(frames.fuse())), None);
    respond::with(response, [(header::CONTENT_TYPE, EVENT_STREAM), unbuffered])
}

pub(super) fn respond_listening(messages: Messages) -> Response {
    respond::with(respond(messages), [(LISTENING, "1")])
}
