//! Content blocks as each revision spells them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::version::Version;
use crate::tool::{Block, Body, Content};

pub(crate) fn blocks(blocks: Vec<Content>, version: Version) -> Value {
    json!({ "content": blocks.into_iter().map(|content| block(content, version)).collect::<Value>() })
}

/// A block that the revision does not have becomes text.
pub(super) fn block(content: Content, version: Version) -> Value {
    let text = |text: String| json!({ "type": "text", "text": text });
    let media = |kind, data, mime_type| json!({ "type": kind, "data": BASE64_STANDARD.encode::<Vec<u8>>(data), "mimeType": mime_type });
    match content.0 {
        Block::Text(words) => text(words),
        Block::Image { data, mime_type } => media("image", data, mime_type),
        Block::Audio { mime_type, .. } if version < Version::FIRST_WITH_AUDIO => {
            text(format!("(A sound of type {mime_type}, which this client cannot receive.)"))
        }
        Block::Audio { data, mime_type } => media("audio", data, mime_type),
        Block::Link { uri, name } if version < Version::FIRST_WITH_LINKS => {
            text(format!("{name}: {uri}"))
        }
        Block::Link { uri, name } => json!({ "type": "resource_link", "uri": uri, "name": name }),
        Block::Resource { uri, mime_type, body } => {
            json!({ "type": "resource", "resource": contents(&uri, &mime_type, body) })
        }
    }
}

pub(super) fn contents(uri: &str, mime_type: &str, body: Body) -> Value {
    let (key, value) = match body {
        Body::Text(text) => ("text", text),
        Body::Bytes(bytes) => ("blob", BASE64_STANDARD.encode(bytes)),
    };
    json!({ "uri": uri, "mimeType": mime_type, key: value })
}
