//! Rate limits, on governor's GCRA, over a table of callers that cannot outgrow its bound.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, Hash, RandomState};
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::nanos::Nanos;
use governor::state::StateStore;
use governor::{Quota, RateLimiter};

use super::store::RateStore;
use crate::tool::caller::Caller;
use crate::tool::catalog::{Catalog, Entry};
use crate::tool::definition::RateLimit;
use crate::tool::error::{Detail, ToolError};

/// How many times the limit a crowd gets, whose members cannot be told apart.
const CROWD: NonZeroU32 = NonZeroU32::new(100).unwrap();
const MAX_CALLERS: usize = 100_000;

/// Where a request comes from, as far as the surface can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Peer {
    /// A direct loopback caller, stdio or the same process.
    Local,
    Address(IpAddr),
    /// Somebody behind a proxy that is not trusted.
    BehindProxy,
    /// The app gave no address.
    Unknown,
}

/// Whose allowance a call is taken from.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Payer<'a> {
    Principal(&'a str),
    Network(IpAddr),
    Crowd(&'static str),
}

impl Payer<'_> {
    /// Local peers pay nothing. One IPv6 customer has a whole /64.
    pub fn of(peer: Peer) -> Option<Self> {
        Some(match peer {
            Peer::Local => return None,
            Peer::Address(IpAddr::V6(address)) => {
                Self::Network(Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into())
            }
            Peer::Address(address) => Self::Network(address),
            Peer::BehindProxy => Self::Crowd("proxied"),
            Peer::Unknown => Self::Crowd("unknown"),
        })
    }
}

impl fmt::Display for Payer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Principal(id) => write!(f, "principal:{id}"),
            Self::Network(address) => write!(f, "address:{address}"),
            Self::Crowd(name) => write!(f, "crowd:{name}"),
        }
    }
}

pub(crate) struct Limits {
    server: Option<Limiter>,
    /// By the entry's index. A tool's own limit takes the place of the server's.
    own: Vec<Option<Limiter>>,
    shared: Option<Arc<dyn RateStore>>,
}

impl Limits {
    pub fn new(
        server: Option<RateLimit>,
        catalog: &Catalog,
        shared: Option<Arc<dyn RateStore>>,
    ) -> Self {
        let own = catalog.entries.iter().map(|entry| entry.spec.rate_limit.map(Limiter::new));
        Self { server: server.map(Limiter::new), own: own.collect(), shared }
    }

    pub(super) async fn take(
        &self,
        entry: &Entry,
        caller: &Caller,
        peer: Peer,
    ) -> Result<(), ToolError> {
        let own = self.own[entry.index].as_ref();
        let (Some(payer), Some(limiter)) = (Payer::of(peer), own.or(self.server.as_ref())) else {
            return Ok(());
        };
        let payer = caller.principal().map_or(payer, |principal| Payer::Principal(principal.id()));
        // This instance's count comes first: it spares the store a flood, and is ready if that fails.
        limiter.take(payer, ())?;
        let Some(shared) = &self.shared else { return Ok(()) };
        let key = format!("{}:{payer}", if own.is_some() { entry.spec.name } else { "*" });
        let limit =
            if let Payer::Crowd(_) = payer { for_crowd(limiter.limit) } else { limiter.limit };
        shared.take(&key, limit).await.ok().flatten().map_or(Ok(()), |wait| Err(refusal(wait)))
    }
}

fn for_crowd(limit: RateLimit) -> RateLimit {
    RateLimit { calls: limit.calls.saturating_mul(CROWD), ..limit }
}

fn refusal(wait: Duration) -> ToolError {
    let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
    ToolError::rate_limited(format!("Too many calls. Try again in {seconds} s."))
        .with_detail(Detail::RetryAfter(Duration::from_secs(seconds)))
}

pub(crate) struct Limiter {
    limit: RateLimit,
    each: Gcra,
    crowds: Gcra,
    /// Callers are kept as keyed hashes, so that a long id takes no more room than a short one.
    hasher: RandomState,
}

impl Limiter {
    pub fn new(limit: RateLimit) -> Self {
        Self {
            limit,
            each: Gcra::new(limit),
            crowds: Gcra::new(for_crowd(limit)),
            hasher: RandomState::new(),
        }
    }

    /// Takes one call from what the payer may spend `on` something.
    pub fn take(&self, payer: Payer<'_>, on: impl Hash) -> Result<(), ToolError> {
        let key = self.hasher.hash_one((payer, on));
        match payer {
            Payer::Crowd(_) => self.crowds.take(self.hasher.hash_one(payer)),
            _ if self.each.table.has_room_for(key) => self.each.take(key),
            // Forgetting a caller would refill their allowance, so newcomers share one instead.
            _ => self.crowds.take(0),
        }
    }
}

struct Gcra {
    limiter: RateLimiter<u64, Table, Uptime, NoOpMiddleware<Nanos>>,
    table: Table,
}

impl Gcra {
    fn new(limit: RateLimit) -> Self {
        let interval = (limit.period / limit.calls.get()).max(Duration::from_nanos(1));
        let quota = Quota::with_period(interval).expect("it is not zero").allow_burst(limit.calls);
        let table = Table { clock: Uptime(Instant::now()), rows: Arc::default() };
        Self { limiter: RateLimiter::new(quota, table.clone(), table.clock), table }
    }

    fn take(&self, key: u64) -> Result<(), ToolError> {
        let wait = |until: governor::NotUntil<Nanos>| until.wait_time_from(self.table.clock.now());
        self.limiter.check_key(&key).map_err(|until| refusal(wait(until)))
    }
}

#[derive(Clone, Copy)]
struct Uptime(Instant);

impl Clock for Uptime {
    type Instant = Nanos;

    fn now(&self) -> Nanos {
        self.0.elapsed().into()
    }
}

#[derive(Clone)]
struct Table {
    clock: Uptime,
    rows: Arc<Mutex<Rows>>,
}

#[derive(Default)]
struct Rows {
    /// When each caller's allowance will be full again.
    full_at: HashMap<u64, Nanos>,
    swept_at: Nanos,
}

impl Table {
    fn has_room_for(&self, key: u64) -> bool {
        let rows = &mut *self.rows.lock().unwrap_or_else(PoisonError::into_inner);
        if rows.full_at.len() < MAX_CALLERS || rows.full_at.contains_key(&key) {
            return true;
        }
        // A caller with a full allowance is the same as a stranger. Look for those once a second.
        let now = self.clock.now();
        if now > rows.swept_at + Duration::from_secs(1) {
            rows.full_at.retain(|_, full_at| *full_at > now);
            rows.swept_at = now;
        }
        rows.full_at.len() < MAX_CALLERS
    }
}

impl StateStore for Table {
    type Key = u64;

    fn measure_and_replace<T, F, E>(&self, key: &u64, decide: F) -> Result<T, E>
    where
        F: Fn(Option<Nanos>) -> Result<(T, Nanos), E>,
    {
        let rows = &mut *self.rows.lock().unwrap_or_else(PoisonError::into_inner);
        let (outcome, full_at) = decide(rows.full_at.get(key).copied())?;
        rows.full_at.insert(*key, full_at);
        Ok(outcome)
    }
}
