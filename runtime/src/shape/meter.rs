//! Bounds the work of validating one value. Nested unions could otherwise take exponential time.

use crate::json::Json;

/// How many times over the input may be visited.
const PASSES: usize = 128;

pub(super) struct Meter {
    /// The work of visiting the whole input once.
    one_pass: usize,
    fuel: usize,
}

impl Meter {
    pub fn new(input: Json<'_>) -> Self {
        let one_pass = input.size() + input.text_len() / 64;
        Self { one_pass, fuel: 10_000 + PASSES * one_pass }
    }

    /// Each rule of a supplied schema may have to look at each value.
    pub fn allow_for_rules(&mut self, rules: usize) {
        if !self.is_spent() {
            self.fuel = self.fuel.saturating_add(self.one_pass.saturating_mul(4 * rules));
        }
    }

    /// The work of looking at a value, but not into it.
    pub fn cost_of_node(json: Json<'_>) -> usize {
        1 + json.as_str().map_or(0, |text| text.len() / 64)
    }

    /// Counts work, and says whether there is fuel for more.
    pub fn burn(&mut self, work: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(work);
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.fuel == 0
    }
}
