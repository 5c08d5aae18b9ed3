//! The list that `tools![…]` makes.

use serde_json::Value;

use super::definition::Definition;

/// An ordered list of tools, prompts or resources, from [`tools!`](crate::tools),
/// [`prompts!`](crate::prompts) or [`resources!`](crate::resources).
#[derive(Clone, Debug, Default)]
pub struct Registry(pub(crate) Vec<Listed>);

/// A definition, with what was settled about it only at run time.
#[derive(Clone, Debug)]
pub(crate) struct Listed {
    pub definition: &'static Definition,
    pub description: Option<String>,
    pub schemas: Vec<(String, Value)>,
}

impl Registry {
    /// Adds another list's entries after these.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// The definitions, in order.
    pub fn iter(&self) -> impl Iterator<Item = &'static Definition> {
        self.0.iter().map(|listed| listed.definition)
    }

    /// Replaces the description of each entry, for text that is known only at run time.
    #[must_use]
    pub fn with_description(mut self, description: &str) -> Self {
        self.0.iter_mut().for_each(|listed| listed.description = Some(description.into()));
        self
    }

    /// Gives each entry's `parameter` this JSON Schema, for an input that is known only at run
    /// time. It is published and enforced like a derived one, or refused by
    /// [`build`](crate::ServerBuilder::build). The parameter's type must be able to hold what it allows.
    #[must_use]
    pub fn with_schema(mut self, parameter: &str, schema: &Value) -> Self {
        self.0
            .iter_mut()
            .for_each(|listed| listed.schemas.push((parameter.into(), schema.clone())));
        self
    }

    /// Like [`Self::with_schema`], for the `#[mcp(flatten)]` parameter, which has no name.
    /// The schema's properties become the tool's own arguments.
    #[must_use]
    pub fn with_flattened_schema(self, schema: &Value) -> Self {
        self.with_schema("", schema)
    }
}

impl FromIterator<&'static Definition> for Registry {
    fn from_iter<I: IntoIterator<Item = &'static Definition>>(definitions: I) -> Self {
        let listed = |definition| Listed { definition, description: None, schemas: Vec::new() };
        Self(definitions.into_iter().map(listed).collect())
    }
}
