//! What a session has in the store: one map of its subscriptions, and one of its settings.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::call::{Refusal, StoreFuture};
use crate::host;
use crate::live::{MAX_SUBSCRIPTIONS, SessionKey, SessionStore};
use crate::tool::{LogLevel, ToolError};

const PATIENCE: Duration = Duration::from_secs(2);

const LOG_LEVEL: &str = "log-level";
const HAS_UNSUBSCRIBED: &str = "has-unsubscribed";
const READABLE: &str = "readable";

pub(super) struct Kept<'a> {
    pub store: &'a dyn SessionStore,
    pub session: &'a SessionKey,
}

pub(super) struct Subscriptions {
    /// Each with whether the caller could read it when that was last looked at.
    pub uris: BTreeMap<Arc<str>, bool>,
    /// If not, a URI that is missing here was lost by the store.
    pub has_unsubscribed: bool,
}

impl Kept<'_> {
    pub async fn subscriptions(&self) -> Result<Subscriptions, Refusal> {
        let uris = in_time(self.store.load(&self.name("subscriptions"))).await?;
        Ok(Subscriptions {
            uris: uris.into_iter().map(|(uri, state)| (uri.into(), state == READABLE)).collect(),
            has_unsubscribed: self.settings().await?.contains_key(HAS_UNSUBSCRIBED),
        })
    }

    /// Whether there was room for it.
    pub async fn subscribe(&self, uri: &str, is_readable: bool) -> Result<bool, Refusal> {
        let state = if is_readable { READABLE } else { "" };
        in_time(self.store.insert(&self.name("subscriptions"), uri, state, MAX_SUBSCRIPTIONS)).await
    }

    pub async fn unsubscribe(&self, uri: &str) -> Result<(), Refusal> {
        self.set(HAS_UNSUBSCRIBED, "").await?;
        in_time(self.store.remove(&self.name("subscriptions"), uri)).await
    }

    pub async fn log_level(&self) -> Result<Option<LogLevel>, Refusal> {
        let settings = self.settings().await?;
        Ok(settings.get(LOG_LEVEL).and_then(|level| serde_json::from_str(level).ok()))
    }

    pub async fn set_log_level(&self, level: LogLevel) -> Result<(), Refusal> {
        self.set(LOG_LEVEL, &serde_json::json!(level).to_string()).await
    }

    async fn settings(&self) -> Result<BTreeMap<String, String>, Refusal> {
        in_time(self.store.load(&self.name("settings"))).await
    }

    async fn set(&self, key: &str, value: &str) -> Result<(), Refusal> {
        in_time(self.store.insert(&self.name("settings"), key, value, 2)).await.map(drop)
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
