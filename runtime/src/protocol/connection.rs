//! What is remembered where many messages share one stream: a legacy client's handshake, which it
//! does not repeat, and the requests that can still be cancelled.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::future::{AbortHandle, abortable};

use super::version::Version;
use crate::json::Json;

#[derive(Default)]
pub(crate) struct Connection(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    handshake: Option<(Version, Option<String>)>,
    running: HashMap<Vec<u8>, AbortHandle>,
}

impl Connection {
    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The agreed version and the client's name.
    pub(super) fn handshake(&self) -> (Version, Option<String>) {
        self.memory().handshake.clone().unwrap_or((Version::UNSTATED, None))
    }

    pub(super) fn shake_hands(&self, version: Version, client_name: Option<String>) {
        self.memory().handshake = Some((version, client_name));
    }

    pub(super) async fn until_cancelled<F: Future>(
        &self,
        id: Json<'_>,
        answer: F,
    ) -> Option<F::Output> {
        let ((answer, handle), id) = (abortable(answer), id.canonical());
        self.memory().running.insert(id.clone(), handle);
        let answer = answer.await.ok();
        self.memory().running.remove(&id);
        answer
    }

    pub(super) fn cancel(&self, id: Option<Json<'_>>) {
        if let Some(handle) = id.and_then(|id| self.memory().running.remove(&id.canonical())) {
            handle.abort();
        }
    }
}
