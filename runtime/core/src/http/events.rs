//! Messages as server-sent events.

use std::convert::Infallible;
use std::task::{Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use http::{HeaderMap, HeaderName, header};
use http_body::Frame;
use http_body_util::StreamBody;

use super::respond::{self, Response, list_items};
use crate::host;
use crate::protocol::Messages;

const EVENT_STREAM: &str = "text/event-stream";
/// Proxies close what has been silent for a minute, and some do so after half of one.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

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

/// An empty message is sent as a comment, and so is one after each [`KEEP_ALIVE`].
pub(super) fn respond(messages: Messages) -> Response {
    // A message does not put the comment off, which would cost each a new timer.
    let mut pause = Box::pin(host::sleep(KEEP_ALIVE));
    let mut messages = messages.fuse();
    let frames = stream::poll_fn(move |task| {
        let message = match messages.poll_next_unpin(task) {
            Poll::Ready(message) => message,
            Poll::Pending => {
                ready!(pause.poll_unpin(task));
                pause.set(host::sleep(KEEP_ALIVE));
                Some(Vec::new())
            }
        };
        Poll::Ready(message.map(|message| Ok::<_, Infallible>(Frame::data(event(&message)))))
    });
    let unbuffered = (HeaderName::from_static("x-accel-buffering"), "no");
    let response = respond::cached(respond::streamed(StreamBody::new(frames)), None);
    respond::with(response, [(header::CONTENT_TYPE, EVENT_STREAM), unbuffered])
}

pub(super) fn respond_listening(messages: Messages) -> Response {
    respond::with(respond(messages), [(LISTENING, "1")])
}

fn event(message: &[u8]) -> Bytes {
    match message {
        b"" => Bytes::from_static(b":\n\n"),
        message => [b"data: ", message, b"\n\n"].concat().into(),
    }
}
