//! One place for each stream that waits with no function running: for changes, or for a person.

use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use super::peer::Payer;
use super::pool::{Holder, Outlook, Pool};
use super::refusal::{Refusal, Remedy};
use crate::tool::ToolError;

/// When a caller that was refused may try again.
const RETRY: Duration = Duration::from_secs(30);

pub(crate) struct Streams {
    pool: Arc<Pool>,
    for_each: usize,
}

/// Each purpose has its own share, so that listening never keeps a caller from being asked.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Waiting {
    ForChanges,
    ForAnswers,
}

pub(crate) struct Place {
    pool: Arc<Pool>,
    holder: Option<Holder>,
}

impl Streams {
    pub fn new(in_all: usize, for_each: usize) -> Self {
        Self { pool: Arc::new(Pool::new(in_all)), for_each }
    }

    pub fn capacity(&self) -> usize {
        self.pool.capacity()
    }

    /// Callers who cannot be told apart may together have three quarters of all.
    pub fn take(&self, payer: Option<Payer<'_>>, waiting: Waiting) -> Result<Place, Refusal> {
        let is_crowd = matches!(payer, Some(Payer::Crowd(_)));
        let holder = payer.map(|payer| self.pool.holder((payer, waiting)));
        self.place(holder, |outlook| {
            // The last sixteenth is kept for questions.
            let leaves_room = waiting == Waiting::ForAnswers
                || outlook.total <= outlook.capacity - outlook.capacity / 16;
            leaves_room && outlook.held <= if is_crowd { outlook.common() } else { self.for_each }
        })
    }

    /// For a client that pays nothing, and is told from others by its `connection`.
    pub fn take_for(&self, connection: impl Hash, waiting: Waiting) -> Result<Place, Refusal> {
        let holder = self.pool.holder((connection, waiting));
        self.place(Some(holder), |outlook| outlook.held <= self.for_each)
    }

    fn place(
        &self,
        holder: Option<Holder>,
        is_fair: impl FnOnce(Outlook) -> bool,
    ) -> Result<Place, Refusal> {
        if self.pool.take(holder, 1, is_fair) {
            return Ok(Place { pool: Arc::clone(&self.pool), holder });
        }
        let message = "Too many streams are open, and nothing was done. Close one, or try later.";
        Err(Refusal {
            error: ToolError::rate_limited(message),
            remedy: Remedy::Wait(RETRY.as_secs()),
        })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.pool.give_back(self.holder, 1);
    }
}
