//! Threads, for functions that are not async and for work that blocks.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub(crate) use std::thread::sleep;
/// The clock of a thread, which goes on where a test has paused that of the runtime.
pub(crate) use std::time::Instant;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};

/// tokio's pool has 512 threads, and queues what comes after that. Files and DNS need it too.
static POOLED: Semaphore = Semaphore::const_new(256);

/// Runs a function on another thread, at once, and passes its panic on.
pub(crate) async fn run<T: Send + 'static>(
    function: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = oneshot::channel();
    let work = move || drop(sender.send(catch_unwind(AssertUnwindSafe(function))));
    start(Box::new(work))?;
    let ended = receiver.await.map_err(io::Error::other)?;
    Ok(ended.unwrap_or_else(|panic| resume_unwind(panic)))
}

fn start(work: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    let runtime = Handle::current();
    if let Ok(permit) = POOLED.try_acquire() {
        runtime.spawn_blocking(move || {
            work();
            drop(permit);
        });
    } else {
        spawn("toolcast-call", move || {
            let _entered = runtime.enter();
            work();
        })?;
    }
    Ok(())
}

/// Starts a thread that nobody waits for.
pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(work).map(drop)
}
