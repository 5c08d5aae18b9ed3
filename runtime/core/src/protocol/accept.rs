//! What every message must get right, whatever its method.

use http::HeaderMap;

use super::envelope::{self, Envelope};
use super::error::RpcError;
use super::mirrors::{self, PROTOCOL_VERSION};
use super::reply::Replier;
use super::request::{Carrier, Request, Sender};
use super::shared::Protocol;
use super::version::{CAPABILITIES_KEY, VERSION_KEY, Version};
use crate::catalog::Catalog;
use crate::json::{Json, Tape, put};

/// A request's `_meta` is kept throughout its call.
const MAX_META: usize = 32 << 10;

impl Protocol {
    /// The method and the request, or nothing for a notification, which is then done with.
    pub(super) fn accept<'a>(
        &'a self,
        message: Json<'a>,
        sender: &'a Sender<'a>,
        catalog: &'a Catalog,
    ) -> Result<Option<(&'a str, Request<'a>)>, RpcError> {
        let envelope = Envelope::read(message)?;
        let Envelope { id, method, params, meta } = envelope;
        if sender.caller.visit().meta.len() > MAX_META {
            return Err(RpcError::malformed_params(format!(
                "`_meta` can have {MAX_META} bytes at most."
            )));
        }
        let version = match sender.carrier {
            Carrier::Http => {
                let headers = sender.caller.headers();
                let version = version_of(&envelope, Some(headers), Version::UNSTATED)?;
                mirrors::check_envelope(
                    &envelope,
                    headers,
                    self.requires_mirrors(version) && id.is_some(),
                )?;
                version
            }
            Carrier::Stream(connection) => version_of(&envelope, None, connection.handshake().0)?,
            Carrier::InProcess => version_of(&envelope, None, Version::UNSTATED)?,
        };
        let Some(id) = id else {
            if let (Carrier::Stream(connection), "notifications/cancelled") =
                (sender.carrier, method)
            {
                connection.cancel(params.get("requestId"));
            }
            return Ok(None);
        };
        let reply = Replier::new(id, version, &self.greeting.server_meta);
        Ok(Some((method, Request { sender, catalog, id, params, meta, version, reply })))
    }

    pub(super) fn requires_mirrors(&self, version: Version) -> bool {
        self.settings.strict_headers && version.is_modern()
    }
}

/// The revision that a message or its header names.
fn version_of(
    envelope: &Envelope<'_>,
    headers: Option<&HeaderMap>,
    assumed: Version,
) -> Result<Version, RpcError> {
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
        (None, Some(name)) if envelope.method != "initialize" => name.to_str().unwrap_or_default(),
        (None, _) => return Ok(assumed),
    };
    let version = Version::named(name).ok_or_else(|| RpcError::unsupported_version(name))?;
    if version.is_modern() && envelope.id.is_some() {
        in_body.ok_or_else(|| missing(VERSION_KEY))?;
        let capabilities = envelope.meta.get(CAPABILITIES_KEY);
        capabilities
            .filter(|all| Json::is_object(*all))
            .ok_or_else(|| missing(CAPABILITIES_KEY))?;
    }
    Ok(version)
}

/// What the client calls itself: in this message, or else in its handshake.
pub(super) fn client_name(message: Json<'_>, carrier: &Carrier) -> Option<String> {
    let client = meta_of(message).and_then(|meta| meta.get("io.modelcontextprotocol/clientInfo"));
    client.and_then(envelope::client_name).or_else(|| match carrier {
        Carrier::Stream(connection) => connection.handshake().1,
        _ => None,
    })
}

/// The members of `_meta` that are not the protocol's own as JSON text, or nothing if there are none.
pub(super) fn own_meta(message: Json<'_>) -> Vec<u8> {
    let members = meta_of(message).into_iter().flat_map(Json::members);
    let mut own =
        members.filter(|(key, _)| !key.starts_with("io.modelcontextprotocol/")).peekable();
    let mut text = Vec::new();
    if own.peek().is_some() {
        put(&mut text, &Tape::object(own).root());
    }
    text
}

fn meta_of(message: Json<'_>) -> Option<Json<'_>> {
    message.get("params")?.get("_meta")
}
