//! Something scarce, such as slots or bytes, that no caller can take from the others.
//!
//! A caller may hold only as much as is still free of the common three quarters. So one alone gets
//! up to half of that, and the more there are, the less each gets. The last quarter is kept for
//! callers who hold next to nothing.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash, RandomState};

use crate::host::Mutex;

pub(super) struct Pool {
    capacity: usize,
    usage: Mutex<Usage>,
    hasher: RandomState,
}

#[derive(Default)]
struct Usage {
    total: usize,
    by_holder: HashMap<Holder, usize>,
}

/// A keyed hash, so that a long id takes no more room than a short one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Holder(u64);

/// What the pool would look like if a request were granted.
pub(super) struct Outlook {
    pub capacity: usize,
    /// What all callers would hold.
    pub total: usize,
    /// What this caller would hold.
    pub held: usize,
}

impl Outlook {
    pub fn common(&self) -> usize {
        self.capacity - self.capacity / 4
    }

    /// What would be left of the common part.
    pub fn free(&self) -> usize {
        self.common().saturating_sub(self.total)
    }
}

impl Pool {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, usage: Mutex::default(), hasher: RandomState::new() }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn holder(&self, who: impl Hash) -> Holder {
        Holder(self.hasher.hash_one(who))
    }

    pub fn is_unused(&self) -> bool {
        self.usage.lock().total == 0
    }

    /// Takes an amount if there is room and `is_fair` agrees. Without a holder, only room counts.
    pub fn take(
        &self,
        holder: Option<Holder>,
        amount: usize,
        is_fair: impl FnOnce(Outlook) -> bool,
    ) -> bool {
        let usage = &mut *self.usage.lock();
        let total = usage.total.saturating_add(amount);
        if total > self.capacity {
            return false;
        }
        if let Some(holder) = holder {
            let held = usage.by_holder.get(&holder).unwrap_or(&0) + amount;
            if !is_fair(Outlook { capacity: self.capacity, total, held }) {
                return false;
            }
            usage.by_holder.insert(holder, held);
        }
        usage.total = total;
        true
    }

    pub fn give_back(&self, holder: Option<Holder>, amount: usize) {
        let usage = &mut *self.usage.lock();
        usage.total -= amount;
        if let Some(Entry::Occupied(mut held)) = holder.map(|holder| usage.by_holder.entry(holder))
        {
            *held.get_mut() -= amount;
            if *held.get() == 0 {
                held.remove();
            }
        }
    }
}
