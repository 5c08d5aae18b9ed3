//! Bounds what one value costs: the work of validating it, which nested unions could make
//! exponential, and the memory that it will take as a Rust value.

use crate::json::{Json, Node};

/// How many times over a small input may be visited, and how many times over any input.
const PASSES_OF_SMALL: usize = 128;
const PASSES_OF_ANY: usize = 16;
const FUEL_OF_SMALL: usize = 4_000_000;
/// The budget is asked each time that the weight has grown by this much.
const WEIGHT_STEP: usize = 256 * 1024;

/// What a `serde_json::Value` takes, and each node that serde buffers.
pub(super) const VALUE: usize = 32;
/// What the allocator adds to a short string.
pub(super) const ALLOCATION: usize = 32;
/// A B-tree has room for this many members as soon as it has one.
pub(super) const MAP_NODE: usize = 11;
/// A `Vec` has room for this many items as soon as it has one.
pub(super) const LEAST_ITEMS: usize = 4;

/// Where the memory for a value comes from.
pub(crate) trait Budget: Sync {
    /// Makes room for a value of this many bytes.
    fn reserve(&self, bytes: usize) -> Result<(), Excess>;
}

/// Why validation stopped early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Excess {
    Work,
    /// No request may take this much memory.
    Memory,
    /// Other requests have the memory just now.
    Busy,
}

#[derive(Default)]
pub(super) struct Meter<'b> {
    /// The work of visiting the whole input once.
    one_pass: usize,
    fuel: usize,
    burnt: usize,
    pub weight: usize,
    reserved: usize,
    budget: Option<&'b dyn Budget>,
    excess: Option<Excess>,
}

impl<'b> Meter<'b> {
    pub fn new(input: Json<'_>, budget: Option<&'b dyn Budget>) -> Self {
        let text_len = input.text_len();
        let one_pass = input.size() + text_len / 64;
        let mut meter = Self { one_pass, weight: text_len, budget, ..Self::default() };
        meter.allow_for_rules(0);
        meter
    }

    /// Each rule of a supplied schema may have to look at each value.
    pub fn allow_for_rules(&mut self, rules: usize) {
        let wanted = self.one_pass.saturating_mul(PASSES_OF_SMALL + 4 * rules);
        let most = FUEL_OF_SMALL + PASSES_OF_ANY * self.one_pass;
        self.fuel = self.fuel.max(10_000 + wanted.min(most));
    }

    /// The work of looking at a value, but not into it.
    pub fn cost_of_node(json: Json<'_>) -> usize {
        1 + json.as_str().map_or(0, |text| text.len() / 64)
    }

    pub fn burnt(&self) -> usize {
        self.burnt
    }

    pub fn burn(&mut self, work: usize) {
        self.burnt = self.burnt.saturating_add(work);
        if self.burnt > self.fuel {
            self.excess.get_or_insert(Excess::Work);
        }
    }

    #[inline]
    pub fn weigh(&mut self, bytes: usize) {
        self.weight = self.weight.saturating_add(bytes);
        if self.weight > self.reserved + WEIGHT_STEP {
            self.reserve();
        }
    }

    /// serde copies a value that is flattened or in an enum before it reads it, at each level.
    pub fn weigh_copy(&mut self, json: Json<'_>) {
        self.weigh((json.size() - 1) * VALUE);
    }

    /// Weighs a value whose Rust type is not known as if it were a `serde_json::Value`.
    pub fn weigh_untyped(&mut self, json: Json<'_>) {
        self.weigh(untyped_size(json));
    }

    /// Takes the weight so far from the budget.
    pub fn reserve(&mut self) {
        self.reserved = self.weight;
        if let (None, Some(budget)) = (self.excess, self.budget) {
            self.excess = budget.reserve(self.weight).err();
        }
    }

    #[inline]
    pub fn excess(&self) -> Option<Excess> {
        self.excess
    }
}

/// About what a value takes as a `serde_json::Value`, without the characters of its text.
pub(crate) fn untyped_size(json: Json<'_>) -> usize {
    let beside_its_node = |node: &Node<'_>| match node {
        Node::Text(_) => ALLOCATION,
        Node::Array(extent) if extent.len > 0 => LEAST_ITEMS * VALUE,
        Node::Object(extent) if extent.len > 0 => MAP_NODE * 2 * VALUE,
        _ => 0,
    };
    json.nodes().map(|node| VALUE + beside_its_node(node)).sum()
}
