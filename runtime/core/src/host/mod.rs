//! What toolcast needs of its surroundings: the clock, sleeping, spawning and signals.

mod blocking;
pub(crate) mod signal;

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
pub(crate) use tokio::time::{Instant, sleep};

pub(crate) use self::blocking::on_thread;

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

/// Lets a future run on by itself. Once the runtime has gone, it is dropped.
pub(crate) fn detach(future: impl Future<Output = ()> + Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn(future);
    }
}

/// Waits for something rare, such as the end of all calls, that is not worth a signal from each.
pub(crate) async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        sleep(Duration::from_millis(5)).await;
    }
}
