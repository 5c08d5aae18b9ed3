//! Results that are not plain JSON: content blocks and prompt messages.

/// One block of a result. A tool can return one, or a `Vec` of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content(pub(crate) Block);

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
    /// Text for the model.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Block::Text(text.into()))
    }

    /// An image, from the bytes of its file.
    pub fn image(data: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        Self(Block::Image { data: data.into(), mime_type: mime_type.into() })
    }

    /// A sound, from the bytes of its file.
    pub fn audio(data: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        Self(Block::Audio { data: data.into(), mime_type: mime_type.into() })
    }

    /// A link to a resource that the client may read.
    pub fn resource_link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self(Block::Link { uri: uri.into(), name: name.into() })
    }

    /// An embedded resource that is text.
    pub fn text_resource(
        uri: impl Into<String>,
        mime_type: impl Into<String>,
        text: impl Into<String>,
    ) -> Self {
        let body = Body::Text(text.into());
        Self(Block::Resource { uri: uri.into(), mime_type: mime_type.into(), body })
    }

    /// An embedded resource that is binary.
    pub fn binary_resource(
        uri: impl Into<String>,
        mime_type: impl Into<String>,
        data: impl Into<Vec<u8>>,
    ) -> Self {
        let body = Body::Bytes(data.into());
        Self(Block::Resource { uri: uri.into(), mime_type: mime_type.into(), body })
    }

    /// The part that a model reads as text, and that so counts against a budget.
    pub(crate) fn text_for_model(&self) -> &str {
        match &self.0 {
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
