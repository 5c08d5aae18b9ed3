//! The MCP endpoint itself: one POST, answered as JSON or, once there is progress, as a stream.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, HeaderName, Method, header};
use tokio::sync::mpsc;

use super::respond::{self, EarlyReply};
use super::{Admitted, Endpoint, RequestBody, Response, body, list_items};
use crate::host::Instant;
use crate::protocol::{self, Carrier, Exchange, progress_notification};
use crate::tool::caller::Surface;
use crate::tool::progress::{self, Report};

const EVENT_STREAM: &str = "text/event-stream";

impl Endpoint {
    pub(super) async fn mcp(
        &self,
        request: Admitted,
        body: impl RequestBody,
    ) -> Result<Response, EarlyReply> {
        let Admitted { method, peer, mut visit } = request;
        if method != Method::POST {
            return Ok(respond::method_not_allowed("POST, OPTIONS"));
        }
        body::require_json(&visit.headers)?;
        let mut memory = self.protocol.engine.memory.grant_to(peer);
        let limit = self.protocol.settings.max_message_bytes;
        let message = body::read(body, limit, self.timeouts.read, &mut memory).await?;
        let arrived = Instant::now();
        if let Err(refusal) = self.identify(&mut visit, arrived).await {
            return Ok(self.reply(self.protocol.refuse(&message, peer, refusal), Surface::Remote));
        }
        let surface = visit.surface;
        let streams = self.protocol.engine.reports_progress && accepts_stream(&visit.headers);
        let mut exchange =
            Exchange { visit, peer, carrier: Carrier::Http, arrived, memory, reports: None };
        if !streams {
            return Ok(self.reply(self.protocol.handle(message, exchange).await, surface));
        }
        let (reports, mut received) = progress::channel();
        exchange.reports = Some(reports);
        let protocol = Arc::clone(&self.protocol);
        let mut handling: BoxFuture<'static, _> =
            Box::pin(async move { protocol.handle(message, exchange).await });
        // Refusals come before any progress, and so keep their own status.
        tokio::select! {
            biased;
            response = &mut handling => match received.try_recv() {
                Ok(first) => Ok(events(first, received, Box::pin(async { response }))),
                Err(_) => Ok(self.reply(response, surface)),
            },
            Some(first) = received.recv() => Ok(events(first, received, handling)),
        }
    }

    fn reply(&self, reply: protocol::Response, surface: Surface) -> Response {
        let mut response = respond::json(reply.status, reply.body);
        if let Some(refusal) = &reply.refusal {
            self.explain(&mut response, refusal, surface);
        }
        response
    }
}

fn accepts_stream(headers: &HeaderMap) -> bool {
    list_items(headers, header::ACCEPT).any(|range| {
        let mut parts = range.split(';').map(str::trim);
        parts.next().is_some_and(|media_type| media_type.eq_ignore_ascii_case(EVENT_STREAM))
            && !parts.any(|weight| {
                weight.strip_prefix("q=").and_then(|q| q.parse().ok()) == Some(0.0_f32)
            })
    })
}

/// The reports, then the response. The call runs in a task, so that a slow reader cannot hold it
/// up, and is cancelled when the stream is dropped.
fn events(
    first: Report,
    received: mpsc::Receiver<Report>,
    handling: BoxFuture<'static, protocol::Response>,
) -> Response {
    let mut task = tokio::task::JoinSet::new();
    task.spawn(handling);
    let rest = stream::unfold(Some((received, task)), |running| async {
        let (mut received, mut task) = running?;
        tokio::select! {
            biased;
            ended = task.join_next() => {
                let reports = progress::remaining(Some(received)).map(progress_notification);
                Some((reports.chain([ended?.ok()?.body]).flat_map(event).collect(), None))
            }
            Some(report) = received.recv() => {
                Some((event(progress_notification(report)), Some((received, task))))
            }
        }
    });
    let events = stream::iter([event(progress_notification(first))]).chain(rest);
    let body = Body::from_stream(events.map(|event| Ok::<_, Infallible>(Bytes::from(event))));
    let unbuffered = (HeaderName::from_static("x-accel-buffering"), "no");
    respond::with(
        Response::new(body),
        [(header::CONTENT_TYPE, EVENT_STREAM), (header::CACHE_CONTROL, "no-store"), unbuffered],
    )
}

fn event(message: Vec<u8>) -> Vec<u8> {
    [b"data: ", &message[..], b"\n\n"].concat()
}
