//! What a legacy client says in its handshake and does not repeat. Over HTTP the session's id
//! carries it, so no table is kept. It is not sealed, since it holds only the client's own claims.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::{HeaderMap, HeaderName};

use super::envelope::{self, MAX_CLIENT_NAME};
use super::version::Version;
use crate::host::unix_millis;
use crate::json::Json;
use crate::live::SessionKey;
use crate::seal::random;
use crate::tool::{Caller, Capabilities, Principal};

pub(crate) static SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

/// An id's first byte. The fields follow in their order, and all of it is unpadded base64url.
const FORMAT: u8 = 1;
const MAX_ID_BYTES: usize = 1 + 16 + 8 + 1 + "2025-11-25".len() + MAX_CLIENT_NAME;

#[derive(Clone)]
pub(crate) struct Session {
    pub(super) secret: u128,
    /// In milliseconds since 1970.
    pub(super) began: u64,
    pub(super) capabilities: Capabilities,
    pub(super) version: Version,
    pub(super) client_name: Option<String>,
}

impl Session {
    /// One whose client has said nothing yet.
    pub(super) fn new() -> Self {
        Self {
            secret: u128::from_be_bytes(random()),
            began: unix_millis(),
            capabilities: Capabilities::default(),
            version: Version::UNSTATED,
            client_name: None,
        }
    }

    /// Takes in the params of `initialize`.
    pub(super) fn shake_hands(&mut self, params: Json<'_>) {
        self.version = Version::negotiate(params.get("protocolVersion").and_then(Json::as_str));
        self.capabilities =
            params.get("capabilities").map(Capabilities::declared_in).unwrap_or_default();
        self.client_name = params.get("clientInfo").and_then(envelope::client_name);
    }

    pub(super) fn id(&self) -> String {
        let fields: [&[u8]; 6] = [
            &[FORMAT],
            &self.secret.to_be_bytes(),
            &self.began.to_be_bytes(),
            &[self.capabilities.0],
            self.version.0.as_bytes(),
            self.client_name.as_deref().unwrap_or_default().as_bytes(),
        ];
        BASE64_URL_SAFE_NO_PAD.encode(fields.concat())
    }

    /// The session that a request names. An id that cannot be read is the same as none.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let id = headers.get(&SESSION_ID)?;
        let mut bytes = [0; MAX_ID_BYTES];
        let len = BASE64_URL_SAFE_NO_PAD.decode_slice(id, &mut bytes).ok()?;
        let rest = bytes[..len].strip_prefix(&[FORMAT])?;
        let (secret, rest) = rest.split_first_chunk()?;
        let (began, rest) = rest.split_first_chunk()?;
        let (capabilities, rest) = rest.split_first()?;
        let (version, name) =
            str::from_utf8(rest).ok()?.split_at_checked(Version::UNSTATED.0.len())?;
        Some(Self {
            secret: u128::from_be_bytes(*secret),
            began: u64::from_be_bytes(*began),
            capabilities: Capabilities(*capabilities),
            version: Version::named(version).filter(|version| !version.is_modern())?,
            client_name: (!name.is_empty()).then(|| name.into()),
        })
    }

    pub(super) fn key(&self, caller: &Caller) -> SessionKey {
        let owner = caller.principal().map(Principal::own_seal).unwrap_or_default();
        SessionKey { secret: self.secret, owner }
    }
}
