//! Which rate limit a request is counted against.

use std::sync::Arc;
use std::time::Duration;

use super::limiter::Limiter;
use super::peer::Payer;
use super::refusal::Refusal;
use super::store::{self, RateStore};
use crate::host;
use crate::tool::catalog::{Catalog, Entry};
use crate::tool::definition::{RateLimit, Role};

/// The least limit on requests that run nothing.
const FOR_OTHERS: RateLimit = RateLimit::per_minute(600);

pub(crate) struct Limits {
    server: Option<Limiter>,
    /// By the entry's index. A tool's own limit takes the place of the server's.
    own: Vec<Option<Limiter>>,
    /// For lists, unknown names, broken messages and calls that are over their limit.
    others: Option<Limiter>,
    shared: Option<Arc<dyn RateStore>>,
    store_patience: Duration,
}

impl Limits {
    pub fn new(
        server: Option<RateLimit>,
        catalog: &Catalog,
        shared: Option<Arc<dyn RateStore>>,
        deadline: Duration,
    ) -> Self {
        let own = catalog.entries.iter().map(|entry| entry.spec.rate_limit);
        let generous = |limit: RateLimit| {
            let tenfold = limit.times(10);
            let interval = |limit: RateLimit| limit.period() / limit.calls();
            if interval(tenfold) < interval(FOR_OTHERS) { tenfold } else { FOR_OTHERS }
        };
        Self {
            server: server.map(|limit| Limiter::new(limit, Limiter::CROWD)),
            own: own.map(|limit| Some(Limiter::new(limit?, Limiter::SMALL_CROWD))).collect(),
            others: server.map(|limit| Limiter::new(generous(limit), Limiter::CROWD)),
            shared,
            store_patience: store::patience(deadline),
        }
    }

    pub(super) async fn take(
        &self,
        entry: &Entry,
        payer: Option<Payer<'_>>,
    ) -> Result<(), Refusal> {
        let own = self.own[entry.index].as_ref();
        let (Some(payer), Some(limiter)) = (payer, own.or(self.server.as_ref())) else {
            return Ok(());
        };
        // This instance's count comes first: it spares the store a flood, and is ready if that fails.
        limiter.take(payer, ())?;
        let Some(shared) = &self.shared else { return Ok(()) };
        let key = match entry.spec.role {
            _ if own.is_none() => format!("*:{payer}"),
            Role::Tool => format!("{}:{payer}", entry.spec.name),
            Role::Prompt => format!("prompt/{}:{payer}", entry.spec.name),
            Role::Resource { uri, .. } => format!("resource/{uri} :{payer}"),
        };
        let taking = shared.take(&key, limiter.limit_of(payer));
        match Box::pin(host::within(self.store_patience, taking)).await {
            Some(Ok(Some(wait))) => Err(Refusal::too_many(wait)),
            _ => Ok(()),
        }
    }

    /// Counts a request that ran nothing.
    pub fn take_other(&self, payer: Option<Payer<'_>>) -> Result<(), Refusal> {
        payer.zip(self.others.as_ref()).map_or(Ok(()), |(payer, others)| others.take(payer, ()))
    }

    /// Whether a message is worth parsing. A large one is not, from a caller whose requests keep
    /// running nothing.
    pub fn admit_message(&self, payer: Option<Payer<'_>>, bytes: usize) -> Result<(), Refusal> {
        const LARGE: usize = 64 << 10;
        let counted = payer.zip(self.others.as_ref()).filter(|_| bytes > LARGE);
        counted.map_or(Ok(()), |(payer, others)| others.check(payer))
    }
}
