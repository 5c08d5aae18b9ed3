//! The values of a supplied schema that are never shown: those that are `writeOnly` or a `password`.

use super::rule::{Id, Rule, Schema};

impl Schema {
    /// Marks each rule that a secret is within.
    pub(super) fn trace_secrets(&mut self) {
        let is_next = |schema: &Self, rule: &Rule| {
            !rule.holds_secret && (rule.is_secret || within(rule).any(|id| schema[id].holds_secret))
        };
        while let Some(id) = self.rules.iter().rposition(|rule| is_next(self, rule)) {
            self.rules[id].holds_secret = true;
        }
    }

    pub(crate) fn holds_secret(&self) -> bool {
        self[Self::ROOT].holds_secret
    }

    /// Whether a secret is within one member of the object.
    pub(crate) fn holds_secret_at(&self, key: &str) -> bool {
        self.holds_secret()
            && self.family(Self::ROOT).iter().any(|rule| {
                let mut rules = rule.rules_of(key).chain(rule.unevaluated_properties);
                rule.is_secret || rules.any(|id| self[id].holds_secret)
            })
    }
}

fn within(rule: &Rule) -> impl Iterator<Item = Id> {
    let properties = rule.properties.values().map(|property| property.rule);
    let patterns = rule.pattern_properties.iter().map(|(.., id)| *id);
    let others = [rule.additional_properties, rule.unevaluated_properties, rule.items];
    let items = rule.prefix_items.iter().copied();
    properties
        .chain(patterns)
        .chain(others.into_iter().flatten())
        .chain(items)
        .chain(rule.in_place())
}
