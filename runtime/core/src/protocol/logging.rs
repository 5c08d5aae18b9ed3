//! Which log messages a client wants. A modern one says so in each request, and a legacy one once.

use serde::Deserialize;

use super::error::RpcError;
use super::request::Request;
use super::response::Response;
use super::shared::Protocol;
use crate::json::Json;
use crate::tool::{Log, LogLevel};

/// For a legacy client that has set none.
const DEFAULT_LEVEL: LogLevel = LogLevel::Info;

impl Protocol {
    pub(super) async fn set_level(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        let level = level(request.params.get("level").unwrap_or(Json::NULL))?;
        let session = &request.session_key()?;
        self.kept(&request.sender.carrier, session).set_log_level(level).await?;
        Ok(request.reply.members(b""))
    }

    pub(super) async fn log(&self, request: &Request<'_>) -> Log {
        let Some(outlet) = &request.sender.outlet else { return Log::default() };
        let least = match &request.sender.session_key() {
            _ if request.version.is_modern() => requested_level(request.meta).ok().flatten(),
            None => Some(DEFAULT_LEVEL),
            // Without its store, a call goes on and logs nothing.
            Some(session) => {
                let kept = self.kept(&request.sender.carrier, session);
                kept.log_level().await.ok().map(|level| level.unwrap_or(DEFAULT_LEVEL))
            }
        };
        least.map(|least| Log::new(least, outlet.clone())).unwrap_or_default()
    }
}

pub(super) fn requested_level(meta: Json<'_>) -> Result<Option<LogLevel>, RpcError> {
    meta.get("io.modelcontextprotocol/logLevel").map(level).transpose()
}

fn level(sent: Json<'_>) -> Result<LogLevel, RpcError> {
    let level = sent.as_str().and_then(|_| LogLevel::deserialize(sent).ok());
    level.ok_or_else(|| {
        RpcError::invalid_params(
            "A log level is debug, info, notice, warning, error, critical, alert or emergency.",
        )
    })
}
