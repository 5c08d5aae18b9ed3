//! One rate limit, by GCRA, over a table of callers that cannot outgrow its bound.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::time::Duration;

use super::peer::Payer;
use super::refusal::Refusal;
use crate::host::{Instant, Mutex};
use crate::tool::RateLimit;

const MAX_CALLERS: usize = 100_000;

pub(crate) struct Limiter {
    each: RateLimit,
    /// For callers who cannot be told apart.
    crowd: RateLimit,
    started: Instant,
    table: Mutex<Table>,
    /// Callers are kept as keyed hashes, so that a long id takes no more room than a short one.
    hasher: RandomState,
}

#[derive(Default)]
struct Table {
    /// When each allowance will be full again, in nanoseconds since the start.
    full_at: HashMap<u64, u64>,
    swept_at: u64,
}

impl Limiter {
    /// How many times the server's limit a crowd gets. That is a whole site's traffic.
    pub const CROWD: u32 = 100;
    /// The same for a tool's own limit, which is low for a reason.
    pub const SMALL_CROWD: u32 = 10;

    pub fn new(each: RateLimit, crowd_factor: u32) -> Self {
        Self {
            each,
            crowd: each.times(crowd_factor),
            started: Instant::now(),
            table: Mutex::default(),
            hasher: RandomState::new(),
        }
    }

    pub fn limit_of(&self, payer: Payer<'_>) -> RateLimit {
        if let Payer::Crowd(_) = payer { self.crowd } else { self.each }
    }

    /// Takes one call from what the payer may spend `on` something.
    pub fn take(&self, payer: Payer<'_>, on: impl Hash) -> Result<(), Refusal> {
        self.spend(payer, on, 1)
    }

    /// Whether the payer has a call left, without taking it.
    pub fn check(&self, payer: Payer<'_>) -> Result<(), Refusal> {
        self.spend(payer, (), 0)
    }

    fn spend(&self, mut payer: Payer<'_>, on: impl Hash, calls: u64) -> Result<(), Refusal> {
        let now = nanos(self.started.elapsed());
        let table = &mut *self.table.lock();
        let mut key = self.hasher.hash_one((payer, on));
        // Forgetting a caller would refill their allowance, so newcomers share one instead.
        if !matches!(payer, Payer::Crowd(_)) && !table.has_room_for(key, now) {
            payer = Payer::Crowd("newcomers");
        }
        if let Payer::Crowd(_) = payer {
            key = self.hasher.hash_one(payer);
        }
        let limit = self.limit_of(payer);
        let interval = nanos(limit.period() / limit.calls()).max(1);
        let full_at = table.full_at.entry(key).or_default();
        let owed = full_at.saturating_sub(now);
        match owed.saturating_sub(interval.saturating_mul(u64::from(limit.calls() - 1))) {
            0 => *full_at = now.saturating_add(owed).saturating_add(calls * interval),
            wait => return Err(Refusal::too_many(Duration::from_nanos(wait))),
        }
        Ok(())
    }
}

impl Table {
    fn has_room_for(&mut self, key: u64, now: u64) -> bool {
        if self.full_at.len() < MAX_CALLERS || self.full_at.contains_key(&key) {
            return true;
        }
        // A caller with a full allowance is the same as a stranger. Look for those once a second.
        if now > self.swept_at + nanos(Duration::from_secs(1)) {
            // Removing in place would leave marks that make the table grow once more.
            let active: Vec<_> =
                self.full_at.drain().filter(|(_, full_at)| *full_at > now).collect();
            self.full_at.extend(active);
            self.swept_at = now;
        }
        self.full_at.len() < MAX_CALLERS
    }
}

fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
