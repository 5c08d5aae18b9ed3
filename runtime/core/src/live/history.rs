//! When things last changed, for a client that comes back after a time without a stream. Its size
//! is fixed, so two things can share an entry. That tells of too much, and never of too little.

use std::hash::{BuildHasher, RandomState};

use super::event::Change;
use crate::host::unix_millis;

const ENTRIES: usize = 1 << 14;

/// Its times are in milliseconds since 1970.
pub(super) struct History {
    /// Empty until the first change.
    changed_at: Vec<u64>,
    /// Before this, anything may have changed.
    known_since: u64,
    hasher: RandomState,
}

impl Default for History {
    fn default() -> Self {
        Self { changed_at: Vec::new(), known_since: unix_millis(), hasher: RandomState::new() }
    }
}

impl History {
    pub fn note(&mut self, change: &Change, tenant: Option<&str>) {
        self.changed_at.resize(ENTRIES, 0);
        let entry = self.entry(change, tenant);
        self.changed_at[entry] = unix_millis();
    }

    pub fn note_gap(&mut self) {
        self.known_since = unix_millis();
    }

    pub fn may_have_changed(&self, change: &Change, tenant: Option<&str>, since: u64) -> bool {
        let is_later =
            |tenant| self.changed_at.get(self.entry(change, tenant)).is_some_and(|at| *at > since);
        self.known_since > since || is_later(None) || is_later(tenant)
    }

    #[expect(clippy::cast_possible_truncation, reason = "any bits of a hash will do")]
    fn entry(&self, change: &Change, tenant: Option<&str>) -> usize {
        self.hasher.hash_one((change, tenant)) as usize % ENTRIES
    }
}
