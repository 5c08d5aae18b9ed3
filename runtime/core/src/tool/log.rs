//! Log messages from a running function to its client.

use serde_json::Value;

use super::log_level::LogLevel;
use super::outlet::{Notice, Outlet};

/// How many places of the queue chatter cannot take.
const KEPT_FOR_WARNINGS: usize = 8;

/// A context parameter that sends log messages to the client, which may show them to the person.
///
/// It sends only what is as severe as the client asked for. It never waits: messages that a slow
/// reader has no room for are dropped.
///
/// ```
/// /// Rebuild the index.
/// #[toolcast::mcp_tool]
/// async fn rebuild_index(log: toolcast::Log) {
///     log.info("Reading the pages.");
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Log(Option<(LogLevel, Outlet)>);

impl Log {
    pub(crate) fn new(least: LogLevel, outlet: Outlet) -> Self {
        Self(Some((least, outlet)))
    }

    /// Sends text, or any JSON.
    pub fn send(&self, level: LogLevel, data: impl Into<Value>) {
        if let Some((least, outlet)) = &self.0
            && level >= *least
            && (level >= LogLevel::Warning || outlet.room() > KEPT_FOR_WARNINGS)
        {
            outlet.offer(|| Notice::Log { level, data: data.into() });
        }
    }

    /// Sends at [`LogLevel::Debug`].
    pub fn debug(&self, data: impl Into<Value>) {
        self.send(LogLevel::Debug, data);
    }

    /// Sends at [`LogLevel::Info`].
    pub fn info(&self, data: impl Into<Value>) {
        self.send(LogLevel::Info, data);
    }

    /// Sends at [`LogLevel::Warning`].
    pub fn warning(&self, data: impl Into<Value>) {
        self.send(LogLevel::Warning, data);
    }

    /// Sends at [`LogLevel::Error`].
    pub fn error(&self, data: impl Into<Value>) {
        self.send(LogLevel::Error, data);
    }
}
