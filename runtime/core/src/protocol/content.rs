//! Content blocks as each revision spells them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use super::version::Version;
use crate::json::present;
use crate::tool::{Block, Body, Content, ToolError};

pub(crate) fn blocks(blocks: Vec<Content>, version: Version) -> Vec<Value> {
    blocks.into_iter().map(|content| block(content, version)).collect()
}

/// An error's code, further blocks and `_meta`, for where it has no result to travel in.
pub(crate) fn of_error(error: &ToolError) -> Map<String, Value> {
    let content =
        Some(blocks(error.content().to_vec(), Version::MODERN)).filter(|all| !all.is_empty());
    let meta = Some(error.meta()).filter(|meta| !meta.is_empty());
    present(json!({ "code": error.code().as_str(), "content": content, "_meta": meta }))
}

pub(super) fn block(Content { block, annotations, meta }: Content, version: Version) -> Value {
    let mut block = bare(block, version);
    for (key, members) in [("annotations", annotations), ("_meta", meta)] {
        if !members.is_empty() {
            block[key] = members.into();
        }
    }
    block
}

/// A block that the revision does not have becomes text.
fn bare(block: Block, version: Version) -> Value {
    let text = |text: String| json!({ "type": "text", "text": text });
    let media = |kind, data, mime_type| json!({ "type": kind, "data": BASE64_STANDARD.encode::<Vec<u8>>(data), "mimeType": mime_type });
    match block {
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
