//! One budget for the bytes in flight: bodies, their tapes, and the arguments made from them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::peer::{Payer, Peer};
use super::pool::{Holder, Outlook, Pool};
use super::refusal::Refusal;
use crate::json::{self, Json, Node};
use crate::shape::{Budget, Excess, untyped_size};

/// The budget, and the part of it that each byte of the body limit adds beyond the default one.
const LEAST_BUDGET: usize = 256 << 20;
const BUDGET_PER_BODY_BYTE: usize = 64;
/// What a caller may hold however busy the server is, as a part of the budget.
const FOR_NEWCOMERS: usize = 64;
/// A request gets this much without asking, so that a small one takes no lock and is never refused.
const UNCOUNTED: usize = 8 << 10;
/// Bodies get only this part of a caller's share, which leaves room to work on them.
const BODY_PART: usize = 3;

#[derive(Clone)]
pub(crate) struct Memory(Arc<Pool>);

/// What one request holds of the budget, until it is dropped.
pub(crate) struct Grant {
    pool: Arc<Pool>,
    peer: Option<Peer>,
    /// What the message and its tapes take, and what the arguments do.
    message: usize,
    arguments: AtomicUsize,
}

impl Memory {
    pub fn new(max_body_bytes: usize) -> Self {
        let capacity =
            max_body_bytes.saturating_mul(BUDGET_PER_BODY_BYTE).clamp(LEAST_BUDGET, usize::MAX / 2);
        Self(Arc::new(Pool::new(capacity)))
    }

    /// A grant for a request over the network. Its body is read before anybody has signed in.
    pub fn grant_to(&self, peer: Peer) -> Grant {
        let mut grant = self.grant();
        grant.peer = Some(peer);
        grant
    }

    /// A grant for the only client that there is, which shares with nobody.
    pub fn grant(&self) -> Grant {
        Grant { pool: Arc::clone(&self.0), peer: None, message: 0, arguments: AtomicUsize::new(0) }
    }
}

impl Grant {
    /// Another grant for the same request.
    pub fn sibling(&self) -> Self {
        let pool = Arc::clone(&self.pool);
        Self { pool, peer: self.peer, message: 0, arguments: AtomicUsize::new(0) }
    }

    /// Makes room for a body that has come to this size.
    pub fn receive(&mut self, bytes: usize) -> Result<(), Excess> {
        self.resize(bytes, BODY_PART)?;
        self.message = bytes;
        Ok(())
    }

    /// Makes room for a message with both of its tapes.
    pub fn parse(&mut self, message: &[u8]) -> Result<(), Excess> {
        let tapes = 2 * json::most_nodes(message) * size_of::<Node<'_>>();
        // Text with escapes is copied.
        let bytes = 2 * message.len() + tapes;
        self.resize(bytes, 1)?;
        self.message = bytes;
        Ok(())
    }

    /// Makes room for a copy of a value, for as long as the arguments have theirs.
    pub(super) fn hold_copy(&self, json: Json<'_>) -> Result<(), Refusal> {
        let held = self.arguments.load(Ordering::Relaxed);
        Ok(self.reserve(held + untyped_size(json) + json.text_len())?)
    }

    /// Gives back all but what the arguments take.
    pub fn forget_message(&mut self) {
        let _only_shrinks = self.resize(self.arguments.load(Ordering::Relaxed), 1);
        self.message = 0;
    }

    fn holder(&self) -> Option<Holder> {
        self.peer.map(|peer| self.pool.holder(Payer::at(peer)))
    }

    fn resize(&self, bytes: usize, part: usize) -> Result<(), Excess> {
        let counted = |bytes: usize| bytes.saturating_sub(UNCOUNTED);
        let had = counted(self.message + self.arguments.load(Ordering::Relaxed));
        let wanted = counted(bytes);
        if wanted < had {
            self.pool.give_back(self.holder(), had - wanted);
        }
        if wanted <= had {
            return Ok(());
        }
        if wanted > self.pool.capacity() - self.pool.capacity() / 4 {
            return Err(Excess::Memory);
        }
        let is_fair = |outlook: Outlook| {
            let is_only_request = outlook.held == wanted && outlook.total <= outlook.common();
            is_only_request
                || outlook.held <= (outlook.free() / part).max(outlook.capacity / FOR_NEWCOMERS)
        };
        if self.pool.take(self.holder(), wanted - had, is_fair) {
            Ok(())
        } else {
            Err(Excess::Busy)
        }
    }
}

impl Budget for Grant {
    fn reserve(&self, bytes: usize) -> Result<(), Excess> {
        self.resize(self.message.saturating_add(bytes), 1)?;
        self.arguments.store(bytes, Ordering::Relaxed);
        Ok(())
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        let _only_shrinks = self.resize(0, 1);
    }
}
