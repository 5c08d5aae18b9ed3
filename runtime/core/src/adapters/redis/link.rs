//! The connection to Redis. Once it fails, only a probe in the background waits for it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{ErrorKind, RedisError, RedisResult};

use crate::host::{self, Mutex};
use crate::tool::BoxError;

pub(super) const PATIENCE: Duration = Duration::from_secs(1);
/// The time between two tries of a Redis that has failed.
pub(super) const PAUSE: Duration = Duration::from_millis(200);

pub(super) struct Link {
    pub client: redis::Client,
    /// What follows from a failure, for the log.
    loss: &'static str,
    state: Mutex<State>,
}

enum State {
    Unopened,
    Up(ConnectionManager),
    Down,
}

impl Link {
    pub fn new(client: redis::Client, loss: &'static str) -> Self {
        Self { client, loss, state: Mutex::new(State::Unopened) }
    }

    /// Redis closes idle connections, so a request that finds it so gets a second try.
    pub async fn run<T, F>(
        self: &Arc<Self>,
        request: impl Fn(ConnectionManager) -> F,
    ) -> Result<T, BoxError>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let connection = self.connection()?;
        let mut result = request(connection.clone()).await;
        if result.as_ref().is_err_and(RedisError::is_connection_dropped) {
            result = request(connection).await;
        }
        Ok(result.inspect_err(|error| self.fail(error))?)
    }

    pub fn connection(&self) -> Result<ConnectionManager, BoxError> {
        let mut state = self.state.lock();
        let connection = match &*state {
            State::Up(connection) => return Ok(connection.clone()),
            State::Down => return Err("Redis is not answering".into()),
            State::Unopened => self.open()?,
        };
        *state = State::Up(connection.clone());
        Ok(connection)
    }

    fn open(&self) -> RedisResult<ConnectionManager> {
        let config = ConnectionManagerConfig::new()
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(PATIENCE))
            .set_number_of_retries(0);
        ConnectionManager::new_lazy_with_config(self.client.clone(), config)
    }

    fn fail(self: &Arc<Self>, error: &RedisError) {
        if !matches!(std::mem::replace(&mut *self.state.lock(), State::Down), State::Down) {
            tracing::error!(%error, "Redis failed: {} until it is back", self.loss);
            let pause = if error.kind() == ErrorKind::Io { PAUSE } else { 10 * PAUSE };
            host::detach(probe(Arc::downgrade(self), pause));
        }
    }
}

/// Each try has a new connection, since the old one may lead to a server that has been replaced.
async fn probe(link: Weak<Link>, pause: Duration) {
    // This script may write, so it is held up whenever the real ones are.
    let ping = redis::cmd("EVAL").arg("return 1").arg(0).clone();
    loop {
        host::sleep(pause).await;
        let Some(link) = link.upgrade() else { return };
        if let Ok(mut connection) = link.open()
            && ping.exec_async(&mut connection).await.is_ok()
        {
            *link.state.lock() = State::Up(connection);
            return tracing::info!("Redis answers again");
        }
    }
}
