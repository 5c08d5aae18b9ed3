//! The list that `tools![…]` makes.

use serde_json::Value;

use super::definition::Definition;
use super::role::{self, Role};

/// An ordered list of tools, prompts or resources, from [`tools!`](crate::tools),
/// [`prompts!`](crate::prompts) or [`resources!`](crate::resources).
#[derive(Clone, Debug)]
pub struct Registry<R: Role = role::Tool>(pub(crate) Vec<Definition<R>>);

impl<R: Role> Registry<R> {
    /// Adds another list's entries, or a [`Tool`](crate::Tool), after these.
    #[must_use]
    pub fn and(mut self, other: impl Into<Self>) -> Self {
        self.0.extend(other.into().0);
        self
    }

    /// Keeps the entries that pass a test, as of their names or their hints.
    #[must_use]
    pub fn filter(mut self, keep: impl FnMut(&Definition<R>) -> bool) -> Self {
        self.0.retain(keep);
        self
    }

    /// Puts `prefix` before each name.
    #[must_use]
    pub fn prefixed(mut self, prefix: &str) -> Self {
        for Definition { spec, .. } in &mut self.0 {
            spec.name = format!("{prefix}{}", spec.name).into();
        }
        self
    }

    /// The definitions, in order.
    pub fn iter(&self) -> impl Iterator<Item = &Definition<R>> {
        self.0.iter()
    }

    /// Replaces the description of each entry, for text that is known only at run time.
    #[must_use]
    pub fn with_description(mut self, description: &str) -> Self {
        for definition in &mut self.0 {
            definition.spec.description = description.to_owned().into();
        }
        self
    }

    /// Gives each entry's `parameter` this JSON Schema, for an input that is known only at run
    /// time. It is published and enforced like a derived one, or refused by
    /// [`build`](crate::ServerBuilder::build). The parameter's type must be able to hold what it allows.
    #[must_use]
    pub fn with_schema(mut self, parameter: &str, schema: &Value) -> Self {
        for definition in &mut self.0 {
            definition.spec.supplied.push((parameter.into(), schema.clone()));
        }
        self
    }

    /// Like [`Self::with_schema`], for the `#[mcp(flatten)]` parameter, which has no name.
    /// The schema's properties become the tool's own arguments.
    #[must_use]
    pub fn with_flattened_schema(self, schema: &Value) -> Self {
        self.with_schema("", schema)
    }
}

impl<R: Role> Default for Registry<R> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'a, R: Role> FromIterator<&'a Definition<R>> for Registry<R> {
    fn from_iter<I: IntoIterator<Item = &'a Definition<R>>>(definitions: I) -> Self {
        Self(definitions.into_iter().cloned().collect())
    }
}
