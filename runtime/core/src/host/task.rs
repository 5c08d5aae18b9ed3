//! Futures that run by themselves.

use futures_util::future::BoxFuture;

/// Tasks that are cancelled when their owner is dropped.
pub(crate) type Tasks<T> = tokio::task::JoinSet<T>;

/// Lets a future run on with no owner. Once the runtime has gone, it is dropped.
pub(crate) fn detach(future: impl Future<Output = ()> + Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        // Boxed, so that the runtime's task is compiled once.
        runtime.spawn(Box::pin(future) as BoxFuture<'static, ()>);
    }
}

/// Whether this thread has a runtime to spawn on.
pub(crate) fn can_spawn() -> bool {
    tokio::runtime::Handle::try_current().is_ok()
}
