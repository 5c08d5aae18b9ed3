//! A server's registries, checked and made ready to serve. Every surface reads this one list.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::definition::{Role, Spec};
use super::output_schema;
use super::parameter::Need;
use super::registry::{Listed, Registry};
use super::template::Template;
use crate::shape::input::{Argument, Input};

/// The most text that a result may hold, in characters, unless a budget says otherwise.
pub(crate) const CEILING: usize = 100_000;
/// Chrome suggests at most 1,500 characters for a result.
const PAGE_BUDGET: usize = 1450;

pub(crate) struct Catalog {
    pub entries: Vec<Arc<Entry>>,
    tools: HashMap<&'static str, usize>,
}

pub(crate) struct Entry {
    pub index: usize,
    pub spec: &'static Spec,
    pub description: Cow<'static, str>,
    pub input: Input,
    pub arguments: Vec<Argument>,
    pub output_schema: Option<Value>,
    /// What a resource's URIs must match.
    pub template: Option<Template>,
    /// A result with more characters is refused.
    pub budget: usize,
    /// What a page fills, and what pretty text must fit.
    pub text_budget: usize,
    pub asks: bool,
}

impl Catalog {
    pub fn new(registry: Registry, budget: Option<usize>) -> Result<Self, String> {
        let (mut entries, mut names) = (Vec::new(), HashSet::new());
        for (index, listed) in registry.0.into_iter().enumerate() {
            let name = listed.definition.name();
            let entry =
                Entry::new(index, listed, budget).map_err(|why| format!("`{name}`: {why}"))?;
            let address = if let Role::Resource { uri, .. } = entry.spec.role { uri } else { name };
            if !names.insert((entry.noun(), address)) {
                return Err(format!("the {} `{address}` was added twice", entry.noun()));
            }
            entries.push(Arc::new(entry));
        }
        let tools = entries.iter().filter(|entry| entry.spec.role == Role::Tool);
        let tools = tools.map(|entry| (entry.spec.name, entry.index)).collect();
        Ok(Self { entries, tools })
    }

    pub fn tool(&self, name: &str) -> Option<&Arc<Entry>> {
        self.tools.get(name).map(|index| &self.entries[*index])
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Arc<Entry>> {
        self.entries.iter().filter(move |entry| entry.spec.role == role)
    }

    pub fn needs(&self) -> impl Iterator<Item = (&Entry, &Need)> {
        self.entries
            .iter()
            .flat_map(|entry| entry.spec.needs.iter().map(move |need| (&**entry, need)))
    }
}

impl Entry {
    /// Whether a call may stop to ask, for input or for a confirmation.
    pub fn takes_rounds(&self) -> bool {
        self.asks || self.spec.hints.consequential
    }

    fn new(index: usize, listed: Listed, server_budget: Option<usize>) -> Result<Self, String> {
        let spec = &listed.definition.0;
        let input = Input::new(spec.input, spec.input_schema, &listed.schemas)?;
        let returned = (spec.output_schema)();
        let budget = spec.budget.or(server_budget);
        let paged = spec.needs.iter().any(|need| matches!(need, Need::Cursor));
        Ok(Self {
            index,
            spec,
            description: listed.description.map_or(spec.description.into(), Cow::Owned),
            arguments: input.arguments(),
            input,
            output_schema: returned
                .map(|schema| output_schema::published(schema, spec.hints.consequential)),
            template: match spec.role {
                Role::Resource { uri, .. } => Some(Template::new(uri)?),
                _ => None,
            },
            budget: budget.unwrap_or(CEILING),
            text_budget: budget.unwrap_or(if paged { PAGE_BUDGET } else { CEILING }),
            asks: spec.needs.iter().any(|need| matches!(need, Need::Ask)),
        })
    }

    /// The argument with this key or alias.
    pub fn argument(&self, key: &str) -> Option<&Argument> {
        let key = self.input.canonical_key(key);
        self.arguments.iter().find(|argument| argument.key == key)
    }

    pub fn noun(&self) -> &'static str {
        match self.spec.role {
            Role::Tool => "tool",
            Role::Prompt => "prompt",
            Role::Resource { .. } => "resource",
        }
    }

    /// Whether the result may differ from one caller to the next, as a page's cursor does.
    pub fn is_personal(&self) -> bool {
        !self.spec.access.is_public()
            || self
                .spec
                .needs
                .iter()
                .any(|need| matches!(need, Need::Caller | Need::Ask | Need::Cursor))
    }
}
