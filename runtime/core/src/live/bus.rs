//! The way from one instance to the others.

use futures_util::stream::BoxStream;

use crate::call::StoreFuture;

/// What a [`Bus`] delivers.
pub type Messages = BoxStream<'static, Vec<u8>>;

/// Carries changes, answers and cancellations between instances. Without one, they stay in the
/// process. A topic is a server's name.
pub trait Bus: Send + Sync + 'static {
    /// Sends a message to each subscriber of the topic, the sender's own included. All get their
    /// messages in the same order.
    fn publish<'a>(&'a self, topic: &'a str, message: &'a [u8]) -> StoreFuture<'a, ()>;

    /// What is published from now on. The stream must end wherever a message may have been lost.
    /// The server then subscribes again, and tells its listeners to look again.
    fn subscribe<'a>(&'a self, topic: &'a str) -> StoreFuture<'a, Messages>;
}
