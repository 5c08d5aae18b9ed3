//! All that goes to a client for one request, in order: its notices, and then its response.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use serde_json::json;
use tokio::sync::mpsc;

use super::request::Exchange;
use super::response::Response;
use super::shared::Protocol;
use crate::host::Tasks;
use crate::json::present;
use crate::tool::{Notice, Outlet};

pub(crate) enum Answer {
    /// Nothing came before it. Refusals always end so, and thereby keep their status.
    Whole(Response),
    /// Dropping it cancels the request.
    Streamed(BoxStream<'static, Vec<u8>>),
}

impl Protocol {
    /// Whether any function can send a notice. If none can, no queue is made for it.
    pub fn notifies(&self) -> bool {
        self.engine.catalog.load().notifies
    }

    /// Like [`Self::handle`], for a surface that can deliver more than one message.
    pub async fn stream(self: &Arc<Self>, message: Bytes, exchange: Exchange) -> Answer {
        if !self.notifies() {
            return Answer::Whole(self.handle(message, exchange, None).await);
        }
        let (outlet, mut notices) = Outlet::open();
        let protocol = Arc::clone(self);
        let mut handling: BoxFuture<'static, _> =
            Box::pin(async move { protocol.handle(message, exchange, Some(outlet)).await });
        tokio::select! {
            biased;
            response = &mut handling => if notices.is_empty() {
                Answer::Whole(response)
            } else {
                Answer::Streamed(stream::iter(ending(notices, response)).boxed())
            },
            Some(first) = notices.recv() => Answer::Streamed(follow(first, notices, handling)),
        }
    }
}

/// The request goes on in a task, so that a slow reader cannot hold it up.
fn follow(
    first: Notice,
    notices: mpsc::Receiver<Notice>,
    handling: BoxFuture<'static, Response>,
) -> BoxStream<'static, Vec<u8>> {
    let mut task = Tasks::new();
    task.spawn(handling);
    let rest = stream::unfold(Some((notices, task)), |running| async {
        let (mut notices, mut task) = running?;
        tokio::select! {
            biased;
            ended = task.join_next() => Some((ending(notices, ended?.ok()?), None)),
            Some(notice) = notices.recv() => Some((vec![notification(notice)], Some((notices, task)))),
        }
    });
    stream::iter([notification(first)]).chain(rest.flat_map(stream::iter)).boxed()
}

/// What is still queued, and the response. A request that was cancelled gets neither.
fn ending(mut notices: mpsc::Receiver<Notice>, response: Response) -> Vec<Vec<u8>> {
    if response.body.is_empty() {
        return Vec::new();
    }
    notices.close();
    let queued = std::iter::from_fn(|| notices.try_recv().ok());
    queued.map(notification).chain([response.body]).collect()
}

fn notification(notice: Notice) -> Vec<u8> {
    let (method, params) = match notice {
        Notice::Progress { token, done, total, message } => (
            "notifications/progress",
            json!({ "progressToken": token, "progress": done, "total": total, "message": message }),
        ),
    };
    json!({ "jsonrpc": "2.0", "method": method, "params": present(params) }).to_string().into()
}
