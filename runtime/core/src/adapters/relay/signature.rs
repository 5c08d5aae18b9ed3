//! The signature that a relay puts on each request, and the app's guard that requires it.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use crate::call::Peer;
use crate::http::address::hops;
use crate::http::route::Route;
use crate::http::{FORWARDED_FOR, Gate};
use crate::protocol::RpcError;
use crate::seal::refuse_weak;

/// What a [`Relay`](crate::Relay) and the app behind it share. Give both the same one.
#[derive(Clone)]
pub struct Transport {
    secret: Option<String>,
    name: String,
    development: bool,
}

impl Transport {
    /// What the relay puts into the transport header of each reply.
    pub const MARKER: &str = "relayed";

    /// Takes the secret from `MCP_TRANSPORT_SECRET`. Without one, both sides refuse every call.
    pub fn from_env() -> Self {
        Self::new(&std::env::var("MCP_TRANSPORT_SECRET").unwrap_or_default())
    }

    /// Uses this secret. A short or repetitive one fails `build()`.
    pub fn new(secret: &str) -> Self {
        let secret = (!secret.is_empty()).then(|| secret.to_owned());
        Self { secret, name: "site".into(), development: false }
    }

    /// Changes `site` in the header `x-site-mcp-transport` and the label `site-mcp-transport-v1`.
    #[must_use]
    pub fn name(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Lets the app's public routes run tools unsigned. The internal route stays closed.
    #[must_use]
    pub fn development(self, development: bool) -> Self {
        Self { development, ..self }
    }

    pub(crate) fn guard(&self) -> Result<Guard, String> {
        let Self { secret, name, development } = self;
        let header = format!("x-{name}-mcp-transport").parse();
        let header = header
            .map_err(|_| format!("the transport's name `{name}` cannot be part of a header"))?;
        secret
            .iter()
            .try_for_each(|secret| refuse_weak(secret))
            .map_err(|why| format!("the relay's secret {why}"))?;
        let signature = secret.as_ref().map(|secret| {
            let mac =
                Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("HMAC takes any key");
            let digest =
                mac.chain_update(format!("{name}-mcp-transport-v1")).finalize().into_bytes();
            let mut signature =
                HeaderValue::try_from(hex::encode(digest)).expect("hex digits fit a header");
            signature.set_sensitive(true);
            signature
        });
        if signature.is_none() && !development {
            tracing::error!("MCP_TRANSPORT_SECRET is not set, so every call is refused");
        }
        Ok(Guard { header, signature, development: *development })
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").field("name", &self.name).finish_non_exhaustive()
    }
}

pub(crate) struct Guard {
    pub(super) header: HeaderName,
    pub(super) signature: Option<HeaderValue>,
    development: bool,
}

impl Gate for Guard {
    fn admit(
        &self,
        route: Route,
        internal: bool,
        headers: &mut HeaderMap,
    ) -> Result<Option<Peer>, RpcError> {
        // Removed, so that no tool can echo or log it.
        let pair = self.signature.as_ref().zip(headers.remove(&self.header));
        if pair.is_some_and(|(expected, sent)| expected.as_bytes().ct_eq(sent.as_bytes()).into()) {
            let client = hops(headers, &HeaderName::from_static(FORWARDED_FOR)).next().flatten();
            return Ok(Some(client.map_or(Peer::Unknown, Peer::Address)));
        }
        if !internal && (self.development || matches!(route, Route::Document(_))) {
            return Ok(None);
        }
        Err(RpcError::transport(
            StatusCode::FORBIDDEN,
            "This server takes calls only through its relay.",
        ))
    }
}
