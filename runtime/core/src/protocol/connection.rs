//! What is remembered where many messages share one stream: a legacy client's handshake, which it
//! does not repeat, and the requests that can still be cancelled.

use std::collections::HashMap;
use std::pin::{Pin, pin};
use std::sync::Arc;

use futures_util::future::{Either, select};
use tokio::sync::SetOnce;

use super::version::Version;
use crate::host::Mutex;
use crate::json::Json;

#[derive(Default)]
pub(crate) struct Connection(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    handshake: Option<(Version, Option<String>)>,
    running: HashMap<Vec<u8>, Arc<SetOnce<()>>>,
}

impl Connection {
    /// The agreed version and the client's name.
    pub(super) fn handshake(&self) -> (Version, Option<String>) {
        self.0.lock().handshake.clone().unwrap_or((Version::UNSTATED, None))
    }

    pub(super) fn shake_hands(&self, version: Version, client_name: Option<String>) {
        self.0.lock().handshake = Some((version, client_name));
    }

    /// Lets the request with this id be cancelled for as long as the result lives.
    pub(super) fn track(&self, id: Json<'_>) -> Tracked<'_> {
        let tracked = Tracked { connection: self, id: id.canonical(), cancelled: Arc::default() };
        self.0.lock().running.insert(tracked.id.clone(), Arc::clone(&tracked.cancelled));
        tracked
    }

    pub(super) fn cancel(&self, id: Option<Json<'_>>) {
        if let Some(cancelled) = id.and_then(|id| self.0.lock().running.remove(&id.canonical())) {
            let _already_set = cancelled.set(());
        }
    }
}

pub(super) struct Tracked<'a> {
    connection: &'a Connection,
    id: Vec<u8>,
    cancelled: Arc<SetOnce<()>>,
}

/// The work's output, unless its request is tracked and gets cancelled.
pub(super) async fn unless_cancelled<F: Future>(
    tracked: Option<&Tracked<'_>>,
    work: Pin<&mut F>,
) -> Option<F::Output> {
    let Some(tracked) = tracked else { return Some(work.await) };
    match select(work, pin!(tracked.cancelled.wait())).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}

impl Drop for Tracked<'_> {
    fn drop(&mut self) {
        self.connection.0.lock().running.remove(&self.id);
    }
}
