//! Which revision of MCP a message is in.

use http::HeaderMap;

use super::envelope::Envelope;
use super::error::RpcError;
use super::mirrors::{self, PROTOCOL_VERSION};
use crate::json::Json;

pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

/// A revision that is served. Their names are dates, so they compare as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub &'static str);

impl Version {
    pub const SUPPORTED: [&str; 5] =
        ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
    pub const MODERN: Self = Self("2026-07-28");
    const LAST_LEGACY: Self = Self("2025-11-25");
    pub const FIRST_WITH_LINKS: Self = Self("2025-06-18");
    pub const FIRST_WITH_AUDIO: Self = Self("2025-03-26");
    /// The last revision without a version header, which the later ones say to assume.
    pub const UNSTATED: Self = Self("2025-03-26");

    pub fn is_modern(self) -> bool {
        self == Self::MODERN
    }

    fn named(name: &str) -> Option<Self> {
        Self::SUPPORTED.into_iter().find(|known| *known == name).map(Self)
    }

    /// The answer to `initialize`: what the client asked for, or else the newest that has a handshake.
    pub fn negotiate(requested: Option<&str>) -> Self {
        requested
            .and_then(Self::named)
            .filter(|known| !known.is_modern())
            .unwrap_or(Self::LAST_LEGACY)
    }

    pub(super) fn of(
        envelope: &Envelope<'_>,
        headers: Option<&HeaderMap>,
        assumed: Self,
    ) -> Result<Self, RpcError> {
        let missing = |key| RpcError::malformed_params(format!("`_meta` needs \"{key}\"."));
        let in_body = envelope
            .meta
            .get(VERSION_KEY)
            .map(|name| name.as_str().ok_or_else(|| missing(VERSION_KEY)));
        let in_body = in_body.transpose()?;
        let in_header = headers.and_then(|headers| headers.get(&PROTOCOL_VERSION));
        if let (Some(name), Some(headers)) = (in_body, headers) {
            mirrors::check(headers, &PROTOCOL_VERSION, false, |sent| sent == name)?;
        }
        let name = match (in_body, in_header) {
            (Some(name), _) => name,
            // The handshake names its version in its params, and may name any.
            (None, Some(name)) if envelope.method != "initialize" => {
                name.to_str().unwrap_or_default()
            }
            (None, _) => return Ok(assumed),
        };
        let version = Self::named(name).ok_or_else(|| RpcError::unsupported_version(name))?;
        if version.is_modern() && envelope.id.is_some() {
            in_body.ok_or_else(|| missing(VERSION_KEY))?;
            let capabilities = envelope.meta.get(CAPABILITIES_KEY);
            capabilities
                .filter(|all| Json::is_object(*all))
                .ok_or_else(|| missing(CAPABILITIES_KEY))?;
        }
        Ok(version)
    }
}
