//! The way from a running function to its client.

use serde_json::Value;
use tokio::sync::mpsc;

use super::log_level::LogLevel;

/// How many notices may wait for a client that reads slowly.
const ROOM: usize = 64;

/// Something that a client is told before its request is answered.
#[derive(Debug)]
pub(crate) enum Notice {
    Progress {
        token: Value,
        done: f64,
        total: Option<f64>,
        message: Option<String>,
    },
    Log {
        level: LogLevel,
        data: Value,
    },
    /// A whole message, such as a question.
    Message(Vec<u8>),
}

/// A bounded queue that never makes a function wait.
#[derive(Clone, Debug)]
pub(crate) struct Outlet(mpsc::Sender<Notice>);

impl Outlet {
    pub fn open() -> (Self, mpsc::Receiver<Notice>) {
        let (sender, receiver) = mpsc::channel(ROOM);
        (Self(sender), receiver)
    }

    pub fn room(&self) -> usize {
        self.0.capacity()
    }

    /// Queues a notice, and says whether there was room for it.
    pub fn offer(&self, notice: impl FnOnce() -> Notice) -> bool {
        self.0.try_reserve().map(|room| room.send(notice())).is_ok()
    }

    /// Queues a message that must not be dropped, once there is room for it.
    pub async fn send(&self, message: Vec<u8>) {
        let _reader_has_gone = self.0.send(Notice::Message(message)).await;
    }
}
