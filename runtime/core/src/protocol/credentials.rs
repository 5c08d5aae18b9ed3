//! Keeps a stream from outliving the credentials that it was opened with.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Semaphore;

use super::readable::{PATIENCE, is_passing};
use super::request::Carrier;
use crate::call::LONGEST_DEADLINE;
use crate::host::{self, Instant};
use crate::tool::{Caller, Principal};

/// How often the `authenticate` hook is asked about a stream on which nothing happens.
const RECHECK: Duration = Duration::from_secs(30);
/// How long a principal counts that the app's own layer gave without an expiry.
const UNCHECKED_LIFETIME: Duration = Duration::from_mins(15);

pub(super) struct Credentials {
    pub caller: Caller,
    expires: Option<Instant>,
    recheck: Option<Instant>,
}

impl Credentials {
    pub fn new(caller: Caller, carrier: &Carrier) -> Self {
        let has_hook = caller.visit().vouched_by.is_some();
        let is_unchecked =
            caller.principal().is_some() && !has_hook && matches!(carrier, Carrier::Http);
        let expires = expiry(&caller).or(is_unchecked.then(|| Instant::now() + UNCHECKED_LIFETIME));
        Self { caller, expires, recheck: has_hook.then(|| Instant::now() + RECHECK) }
    }

    /// When they are to be looked at, if nothing happens before.
    pub fn due(&self) -> Option<Instant> {
        self.expires.into_iter().chain(self.recheck).min()
    }

    /// Whether they would still let the same caller in, unless the hook cannot say. Each run of
    /// it takes one of the `permits`.
    pub async fn hold(&mut self, permits: &Semaphore) -> Option<bool> {
        if let Some(authenticate) = &self.caller.visit().vouched_by {
            let _permit = permits.acquire().await;
            let headers = self.caller.headers().clone();
            let hook = AssertUnwindSafe(async { authenticate(headers).await }).catch_unwind();
            let found = match host::within(PATIENCE, hook).await?.ok()? {
                Err(error) if is_passing(&error) => return None,
                found => found.ok().flatten(),
            };
            let before = self.caller.principal().map(Principal::own_seal);
            let Some(principal) = found.filter(|found| Some(found.own_seal()) == before) else {
                return Some(false);
            };
            // Its scopes and its data may be others by now.
            *self = Self::new(self.caller.with_principal(principal), &Carrier::Http);
        }
        // A machine that has slept is behind in its `Instant`, so the date counts too.
        let mut ends = self.expires.into_iter().chain(expiry(&self.caller));
        Some(ends.all(|end| Instant::now() < end))
    }
}

fn expiry(caller: &Caller) -> Option<Instant> {
    let left = caller.principal()?.expiry()?.duration_since(host::now()).unwrap_or_default();
    Some(Instant::now() + left.min(LONGEST_DEADLINE))
}
