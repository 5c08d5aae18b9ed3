//! All that goes to a client for one request, in order: its notices, and then its response.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream;
use serde_json::json;
use tokio::sync::mpsc;

use super::reply::notification;
use super::request::Exchange;
use super::response::{Answer, Messages};
use super::shared::Protocol;
use crate::host::Tasks;
use crate::json::present;
use crate::tool::{Notice, Outlet};

impl Protocol {
    /// Whether anything could go to this client before its response. If not, no queue is made.
    pub fn may_speak(&self, exchange: &Exchange) -> bool {
        let catalog = self.engine.catalog.load();
        let can_be_asked = exchange.session.as_ref().is_some_and(|it| !it.capabilities.is_empty());
        // A live server may have other tools by the time the message is read.
        catalog.notifies || (can_be_asked && (catalog.asks || self.settings.is_live))
    }

    /// Like [`Self::handle`], with an outlet whose notices go before the response.
    pub async fn stream(self: &Arc<Self>, message: Bytes, exchange: Exchange) -> Answer {
        let (outlet, mut notices) = Outlet::open();
        let protocol = Arc::clone(self);
        let mut handling: BoxFuture<'static, _> =
            Box::pin(async move { protocol.handle(message, exchange, Some(outlet)).await });
        tokio::select! {
            biased;
            answer = &mut handling => if notices.is_empty() {
                answer
            } else {
                Answer::Streamed(ending(notices, answer))
            },
            Some(first) = notices.recv() => Answer::Streamed(follow(first, notices, handling)),
        }
    }
}

/// The request goes on in a task, so that a slow reader cannot hold it up.
fn follow(
    first: Notice,
    notices: mpsc::Receiver<Notice>,
    handling: BoxFuture<'static, Answer>,
) -> Messages {
    let mut task = Tasks::new();
    task.spawn(handling);
    let rest = stream::unfold(Some((notices, task)), |running| async {
        let (mut notices, mut task) = running?;
        tokio::select! {
            biased;
            ended = task.join_next() => Some((ending(notices, ended?.ok()?), None)),
            Some(notice) = notices.recv() => {
                Some((stream::iter([message(notice)]).boxed(), Some((notices, task))))
            }
        }
    });
    stream::iter([message(first)]).chain(rest.flatten()).boxed()
}

/// What is still queued, and the answer. A cancelled request only has its questions withdrawn.
fn ending(mut notices: mpsc::Receiver<Notice>, answer: Answer) -> Messages {
    notices.close();
    let queued = std::iter::from_fn(move || notices.try_recv().ok());
    let last = match answer {
        Answer::Whole(response) => stream::iter([response.body]).boxed(),
        Answer::Streamed(messages) | Answer::Listening(messages) => messages,
        Answer::Cancelled => {
            let withdrawals = queued.filter(|notice| matches!(notice, Notice::Message(_)));
            return stream::iter(withdrawals.map(message)).boxed();
        }
    };
    stream::iter(queued.map(message)).chain(last).boxed()
}

fn message(notice: Notice) -> Vec<u8> {
    match notice {
        Notice::Progress { token, done, total, message } => notification(
            "notifications/progress",
            &present(
                json!({ "progressToken": token, "progress": done, "total": total, "message": message }),
            ),
        ),
        Notice::Log { level, data } => {
            notification("notifications/message", &json!({ "level": level, "data": data }))
        }
        Notice::Message(message) => message,
    }
}
