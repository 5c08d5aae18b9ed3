//! The JSON-RPC frame of a message.

use super::error::RpcError;
use crate::json::{Json, Node};
use crate::shape::Quoted;

/// In bytes.
pub(super) const MAX_CLIENT_NAME: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Envelope<'a> {
    /// A notification has none.
    pub id: Option<Json<'a>>,
    pub method: &'a str,
    /// Always objects, and empty where the message has none.
    pub params: Json<'a>,
    pub meta: Json<'a>,
}

impl<'a> Envelope<'a> {
    pub fn read(message: Json<'a>) -> Result<Self, RpcError> {
        let invalid = RpcError::invalid_request;
        if let Node::Array(_) = message.node() {
            return Err(invalid("Batches are not supported. Send each request on its own."));
        }
        if message.get("jsonrpc").and_then(Json::as_str) != Some("2.0") {
            return Err(invalid(r#"A message is an object with "jsonrpc": "2.0"."#));
        }
        let id = Self::id_of(message);
        if id.is_none() && message.members().any(|(key, _)| key == "id") {
            return Err(invalid("The id must be an integer, or a string of at most 256 bytes."));
        }
        let method = message.get("method").and_then(Json::as_str);
        let method = method.ok_or_else(|| invalid("The method must be a string."))?;
        let params = object(message, "params")?;
        let meta = object(params, "_meta")?;
        // A proxy might read the other copy.
        if let Some(key) = [message, params, meta].into_iter().find_map(Json::repeated_key) {
            return Err(invalid(&format!("The key {} was sent twice.", Quoted(key))));
        }
        Ok(Self { id, method, params, meta })
    }

    pub fn is_notification(message: Json<'a>) -> bool {
        message.get("method").is_some() && message.members().all(|(key, _)| key != "id")
    }

    /// Whether the message answers a question of the server's.
    pub fn is_response(message: Json<'a>) -> bool {
        message.get("method").is_none() && message.get("result").or(message.get("error")).is_some()
    }

    pub fn id_of(message: Json<'a>) -> Option<Json<'a>> {
        message.get("id").filter(|id| id.is_identifier())
    }
}

/// The member, which must be an object if it is there.
pub(super) fn object<'a>(parent: Json<'a>, key: &str) -> Result<Json<'a>, RpcError> {
    match parent.get(key) {
        None => Ok(Json::EMPTY_OBJECT),
        Some(value) if value.is_object() => Ok(value),
        Some(_) => Err(RpcError::malformed_params(format!("`{key}` must be an object."))),
    }
}

/// The member, which must be a string.
pub(super) fn string<'a>(parent: Json<'a>, key: &str) -> Result<&'a str, RpcError> {
    let value = parent.get(key).and_then(Json::as_str);
    value.ok_or_else(|| RpcError::invalid_params(format!("`{key}` must be a string.")))
}

/// The start of the name in a `clientInfo`.
pub(super) fn client_name(client: Json<'_>) -> Option<String> {
    let name = client.get("name")?.as_str()?;
    Some(name[..name.floor_char_boundary(MAX_CLIENT_NAME)].to_owned())
}
