//! The MCP endpoint itself: one POST, answered as JSON or, once there is a notice, as a stream.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::{HeaderMap, HeaderName, Method, header};
use http_body::Frame;
use http_body_util::StreamBody;

use super::{Admitted, Endpoint};
use crate::host::Instant;
use crate::http::body::{self, RequestBody};
use crate::http::respond::{self, Response, list_items};
use crate::protocol::{Answer, Carrier, Exchange, RpcError, response};
use crate::tool::Surface;

const EVENT_STREAM: &str = "text/event-stream";

impl Endpoint {
    pub(super) async fn mcp(
        &self,
        request: Admitted,
        body: impl RequestBody,
    ) -> Result<Response, RpcError> {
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
        let streams = self.protocol.notifies() && accepts_stream(&visit.headers);
        let deadline = self.protocol.engine.policy.deadline();
        let exchange = Exchange { visit, peer, carrier: Carrier::Http, arrived, deadline, memory };
        let answer = if streams {
            self.protocol.stream(message, exchange).await
        } else {
            Answer::Whole(self.protocol.handle(message, exchange, None).await)
        };
        Ok(match answer {
            Answer::Whole(response) => self.reply(response, surface),
            Answer::Streamed(messages) => events(messages),
        })
    }

    fn reply(&self, reply: response::Response, surface: Surface) -> Response {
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

fn events(messages: BoxStream<'static, Vec<u8>>) -> Response {
    let event = |message: Vec<u8>| Bytes::from([b"data: ", &message[..], b"\n\n"].concat());
    let frames = messages.map(move |message| Ok::<_, Infallible>(Frame::data(event(message))));
    let unbuffered = (HeaderName::from_static("x-accel-buffering"), "no");
    let response = respond::cached(respond::streamed(StreamBody::new(frames)), None);
    respond::with(response, [(header::CONTENT_TYPE, EVENT_STREAM), unbuffered])
}
