//! What a session has in the store.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::call::{Refusal, StoreFuture};
use crate::host;
use crate::live::{SessionKey, SessionStore};
use crate::tool::{LogLevel, ToolError};

const PATIENCE: Duration = Duration::from_secs(2);
pub(super) const MAX_SUBSCRIPTIONS: usize = 128;

pub(super) struct Kept<'a> {
    pub store: &'a dyn SessionStore,
    pub session: &'a SessionKey,
}

impl Kept<'_> {
    pub async fn subscriptions(&self) -> Result<impl Iterator<Item = String> + use<>, Refusal> {
        in_time(self.store.load(&self.name("subscriptions"))).await.map(BTreeMap::into_keys)
    }

    /// Whether there was room for it.
    pub async fn subscribe(&self, uri: &str) -> Result<bool, Refusal> {
        in_time(self.store.insert(&self.name("subscriptions"), uri, "", MAX_SUBSCRIPTIONS)).await
    }

    pub async fn unsubscribe(&self, uri: &str) -> Result<(), Refusal> {
        in_time(self.store.remove(&self.name("subscriptions"), uri)).await
    }

    pub async fn log_level(&self) -> Result<Option<LogLevel>, Refusal> {
        let settings = in_time(self.store.load(&self.name("logging"))).await?;
        Ok(settings.get("level").and_then(|level| serde_json::from_str(level).ok()))
    }

    pub async fn set_log_level(&self, level: LogLevel) -> Result<(), Refusal> {
        let level = serde_json::json!(level).to_string();
        in_time(self.store.insert(&self.name("logging"), "level", &level, 1)).await.map(drop)
    }

    fn name(&self, of: &str) -> String {
        format!("{of}:{}", self.session)
    }
}

async fn in_time<T>(request: StoreFuture<'_, T>) -> Result<T, Refusal> {
    let answer = host::within(PATIENCE, request).await;
    answer.unwrap_or_else(|| Err("the store did not answer".into())).map_err(|cause| {
        let message = "This cannot be recorded right now. Try again later.";
        ToolError::upstream_unavailable(message).with_cause(cause).into()
    })
}
