//! The three lists.

use std::collections::HashMap;
use std::sync::Arc;

use super::descriptor::Descriptor;
use super::listing;
use crate::tool::role::{self, Role};
use crate::tool::{Definition, Handler, Registry};

pub(crate) struct Catalog {
    pub tools: List<role::Tool>,
    pub prompts: List<role::Prompt>,
    pub resources: List<role::Resource>,
    /// Whether any function can tell its client something before it ends.
    pub notifies: bool,
    pub offers_completions: bool,
}

/// The entries of one role, in the order of their registry.
pub(crate) struct List<R: Role> {
    entries: Vec<Entry<R>>,
    by_address: HashMap<String, usize>,
}

pub(crate) struct Entry<R: Role> {
    pub descriptor: Arc<Descriptor>,
    pub handler: Handler<R::Output>,
    /// Its JSON in a list.
    pub listed: Vec<u8>,
}

impl Catalog {
    pub fn new(
        tools: List<role::Tool>,
        prompts: List<role::Prompt>,
        resources: List<role::Resource>,
    ) -> Self {
        let all =
            || tools.descriptors().chain(prompts.descriptors()).chain(resources.descriptors());
        let notifies = all().any(Descriptor::notifies);
        let offers_completions = all().any(Descriptor::offers_completions);
        Self { tools, prompts, resources, notifies, offers_completions }
    }

    pub fn descriptors(&self) -> impl Iterator<Item = &Descriptor> {
        self.tools
            .descriptors()
            .chain(self.prompts.descriptors())
            .chain(self.resources.descriptors())
    }
}

impl<R: Role> List<R> {
    /// `budget` is the server's, for entries that have none.
    pub fn new(registry: Registry<R>, budget: Option<usize>) -> Result<Self, String> {
        let mut list = Self { entries: Vec::new(), by_address: HashMap::new() };
        for Definition { spec, handler } in registry.0 {
            let name = spec.name.clone();
            let descriptor =
                Descriptor::new(R::KIND, spec, budget).map_err(|why| format!("`{name}`: {why}"))?;
            let address = descriptor.address();
            if list.by_address.insert(address.into(), list.entries.len()).is_some() {
                return Err(format!("the {} `{address}` was added twice", R::KIND.noun()));
            }
            let listed = listing::render(&descriptor);
            list.entries.push(Entry { descriptor: Arc::new(descriptor), handler, listed });
        }
        Ok(list)
    }

    pub fn get(&self, address: &str) -> Option<&Entry<R>> {
        self.by_address.get(address).map(|index| &self.entries[*index])
    }

    pub fn entries(&self) -> &[Entry<R>] {
        &self.entries
    }

    pub fn descriptors(&self) -> impl Iterator<Item = &Descriptor> {
        self.entries.iter().map(|entry| &*entry.descriptor)
    }
}
