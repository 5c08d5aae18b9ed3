//! A resource that is listed at run time.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::decoration::Icon;

/// One of the resources that fit a template, as its `list = function` gives it.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct ResourceInfo(pub(crate) Map<String, Value>);

impl ResourceInfo {
    /// The resource at this URI.
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self(Map::new()).with("uri", uri.into()).with("name", name.into())
    }

    /// Sets the name that people see.
    pub fn title(self, title: impl Into<String>) -> Self {
        self.with("title", title.into())
    }

    /// Says what it holds.
    pub fn description(self, description: impl Into<String>) -> Self {
        self.with("description", description.into())
    }

    /// States its type. Default: that of the template.
    pub fn mime_type(self, mime_type: impl Into<String>) -> Self {
        self.with("mimeType", mime_type.into())
    }

    /// States its size in bytes.
    pub fn size(self, bytes: u64) -> Self {
        self.with("size", bytes)
    }

    /// Sets its icons.
    pub fn icons(self, icons: impl IntoIterator<Item = Icon>) -> Self {
        self.with("icons", json!(Vec::from_iter(icons)))
    }

    /// Adds a member to its `_meta`.
    pub fn with_meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.0.entry("_meta").or_insert(Value::Null)[key.into()] = value.into();
        self
    }

    fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.insert(key.into(), value.into());
        self
    }
}
