//! Results that are not plain JSON: content blocks and prompt messages.

use std::fmt::Display;

use serde::Serialize;
use serde_json::{Map, Value, json};

/// One block of a result. A tool can return one, or a `Vec` of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub(crate) block: Block,
    pub(crate) annotations: Map<String, Value>,
    pub(crate) meta: Map<String, Value>,
}

/// Whom a block is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Audience {
    /// The person.
    User,
    /// The model.
    Assistant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Block {
    Text(String),
    Image { data: Vec<u8>, mime_type: String },
    Audio { data: Vec<u8>, mime_type: String },
    Link { uri: String, name: String },
    Resource { uri: String, mime_type: String, body: Body },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Body {
    Text(String),
    Bytes(Vec<u8>),
}

impl Content {
    fn new(block: Block) -> Self {
        Self { block, annotations: Map::new(), meta: Map::new() }
    }

    /// Text for the model.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Block::Text(text.into()))
    }

    /// An image, from the bytes of its file.
    pub fn image(data: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        Self::new(Block::Image { data: data.into(), mime_type: mime_type.into() })
    }

    /// A sound, from the bytes of its file.
    pub fn audio(data: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        Self::new(Block::Audio { data: data.into(), mime_type: mime_type.into() })
    }

    /// A link to a resource that the client may read.
    pub fn resource_link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self::new(Block::Link { uri: uri.into(), name: name.into() })
    }

    /// An embedded resource that is text.
    pub fn text_resource(
        uri: impl Into<String>,
        mime_type: impl Into<String>,
        text: impl Into<String>,
    ) -> Self {
        let body = Body::Text(text.into());
        Self::new(Block::Resource { uri: uri.into(), mime_type: mime_type.into(), body })
    }

    /// An embedded resource that is binary.
    pub fn binary_resource(
        uri: impl Into<String>,
        mime_type: impl Into<String>,
        data: impl Into<Vec<u8>>,
    ) -> Self {
        let body = Body::Bytes(data.into());
        Self::new(Block::Resource { uri: uri.into(), mime_type: mime_type.into(), body })
    }

    /// Says whom the block is for. Hosts may show or hide it by that.
    #[must_use]
    pub fn audience(mut self, audience: impl IntoIterator<Item = Audience>) -> Self {
        self.annotations.insert("audience".into(), json!(Vec::from_iter(audience)));
        self
    }

    /// Says how much the block matters, from 0 for optional to 1 for required.
    #[must_use]
    pub fn priority(mut self, priority: f64) -> Self {
        if !priority.is_nan() {
            self.annotations.insert("priority".into(), priority.clamp(0.0, 1.0).into());
        }
        self
    }

    /// Says when it last changed, as in `2030-01-31T18:30:00Z`.
    #[must_use]
    pub fn last_modified(mut self, moment: impl Display) -> Self {
        self.annotations.insert("lastModified".into(), moment.to_string().into());
        self
    }

    /// Adds a member to the block's `_meta`, which is for the host and not the model.
    #[must_use]
    pub fn with_meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.meta.insert(key.into(), value.into());
        self
    }

    /// The text of a block from [`Self::text`].
    pub fn as_text(&self) -> Option<&str> {
        if let Block::Text(text) = &self.block { Some(text) } else { None }
    }

    pub(crate) fn text_mut(&mut self) -> Option<&mut String> {
        match &mut self.block {
            Block::Text(text) | Block::Resource { body: Body::Text(text), .. } => Some(text),
            _ => None,
        }
    }

    /// The part that a model reads as text, and that so counts against a budget.
    pub(crate) fn text_for_model(&self) -> &str {
        match &self.block {
            Block::Text(text) | Block::Resource { body: Body::Text(text), .. } => text,
            Block::Link { uri, .. } => uri,
            _ => "",
        }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

/// One message of a prompt. A prompt can return one, or a `Vec` of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub(crate) role: &'static str,
    pub(crate) content: Content,
}

impl Message {
    /// A message from the person.
    pub fn user(content: impl Into<Content>) -> Self {
        Self { role: "user", content: content.into() }
    }

    /// A message from the model.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self { role: "assistant", content: content.into() }
    }
}

/// A prompt's messages, with a description of this very use in the place of the prompt's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conversation {
    pub(crate) description: Option<String>,
    pub(crate) messages: Vec<Message>,
}

impl Conversation {
    /// These messages under this description.
    pub fn new(description: impl Into<String>, messages: Vec<Message>) -> Self {
        Self { description: Some(description.into()), messages }
    }

    pub(super) fn of(messages: Vec<Message>) -> Self {
        Self { description: None, messages }
    }
}
