//! The time, and waiting for it.

use std::pin::pin;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
pub(crate) use tokio::time::{Instant, sleep, sleep_until};

pub(crate) fn now() -> SystemTime {
    SystemTime::now()
}

/// A moment in milliseconds since 1970, which means the same on every instance.
pub(crate) fn unix_millis_in(time: Duration) -> u64 {
    let now = now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    now.saturating_add(time).as_millis().try_into().unwrap_or(u64::MAX)
}

pub(crate) fn unix_millis() -> u64 {
    unix_millis_in(Duration::ZERO)
}

pub(crate) fn has_passed(moment: u64) -> bool {
    moment <= unix_millis()
}

/// The future's output, unless it takes longer than this.
pub(crate) async fn within<F: Future>(limit: Duration, future: F) -> Option<F::Output> {
    let mut future = pin!(future);
    // Most futures here are ready at once, and then need no timer.
    match future.as_mut().now_or_never() {
        None => tokio::time::timeout(limit, future).await.ok(),
        ready => ready,
    }
}

/// The future's output, unless the deadline comes first.
pub(crate) async fn before<F: Future>(deadline: Instant, future: F) -> Option<F::Output> {
    let mut future = pin!(future);
    match future.as_mut().now_or_never() {
        None => tokio::time::timeout_at(deadline, future).await.ok(),
        ready => ready,
    }
}

/// Waits for something rare, such as the end of all calls, that is not worth a signal from each.
pub(crate) async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        sleep(Duration::from_millis(5)).await;
    }
}
