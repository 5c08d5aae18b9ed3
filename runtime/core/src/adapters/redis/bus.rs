//! The bus, on Redis pub/sub.

use std::time::Duration;

use futures_util::StreamExt;

use super::RedisStore;
use super::link::PATIENCE;
use crate::call::StoreFuture;
use crate::host;
use crate::live::{Bus, Messages};

/// A subscriber sends nothing, so only a ping shows that its connection has died.
const PING: Duration = Duration::from_secs(2);

impl RedisStore {
    /// All databases of a Redis share its channels.
    fn channel(&self, topic: &str) -> String {
        let database = self.bus.client.get_connection_info().redis_settings().db();
        format!("{}:bus:{database}:{topic}", self.prefix)
    }
}

impl Bus for RedisStore {
    fn publish<'a>(&'a self, topic: &'a str, message: &'a [u8]) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            let publish = &redis::Cmd::publish(self.channel(topic), message);
            self.bus.run(|mut redis| async move { publish.exec_async(&mut redis).await }).await
        })
    }

    fn subscribe<'a>(&'a self, topic: &'a str) -> StoreFuture<'a, Messages> {
        Box::pin(async move {
            let (mut sink, messages) = self.bus.client.get_async_pubsub().await?.split();
            sink.subscribe(self.channel(topic)).await?;
            let dead = async move {
                while let Some(Ok(())) = host::within(2 * PATIENCE, sink.ping()).await {
                    host::sleep(PING).await;
                }
            };
            Ok(messages
                .map(|message| message.get_payload_bytes().to_vec())
                .take_until(dead)
                .boxed())
        })
    }
}
