//! A supplied schema as data: one rule for each subschema, which name each other by index.

use std::collections::{BTreeMap, HashSet};
use std::ops::Index;

use serde_json::{Map, Value};
use toolcast_formats::{Format, Pattern};

use super::number::{Limit, Number};
use crate::json::{Json, Node, Tape};
use crate::shape::bounds::Length;
use crate::shape::null::Null;
use crate::shape::tree::Tolerance;

pub(super) type Id = usize;

pub(crate) struct Schema {
    pub(super) rules: Vec<Rule>,
    pub(super) origin: Origin,
    /// With it, a value that is valid in another spelling goes to serde in that spelling.
    pub(super) tolerance: Option<Tolerance>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// Nothing else fills in its defaults, and a null that it allows was put there on purpose.
    Given,
    /// serde fills in its defaults, and every `Option` allows null.
    Schemars,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are keywords of JSON Schema")]
pub(crate) struct Rule {
    pub(super) types: Types,
    pub(super) values: Option<Values>,
    /// The key or the value that each of serde's aliases stands for.
    pub(super) aliases: BTreeMap<&'static str, &'static str>,

    pub(super) min: Option<Limit>,
    pub(super) max: Option<Limit>,
    /// What an integer format such as `uint8` can hold.
    pub(super) capacity: Option<(i128, i128)>,
    pub(super) multiple_of: Option<Number>,

    pub(super) characters: Length,
    pub(super) pattern: Option<(String, Pattern)>,
    pub(super) format: Option<Format>,

    pub(super) prefix_items: Vec<Id>,
    pub(super) items: Option<Id>,
    pub(super) item_count: Length,
    pub(super) unique_items: bool,
    pub(super) contains: Option<(Id, Length)>,

    pub(super) properties: BTreeMap<String, Property>,
    /// Whether a key that no rule of the value names is refused.
    pub(super) closed: bool,
    pub(super) pattern_properties: Vec<(String, Pattern, Id)>,
    pub(super) additional_properties: Option<Id>,
    pub(super) unevaluated_properties: Option<Id>,
    pub(super) property_names: Option<Id>,
    pub(super) key_count: Length,
    pub(super) required: Vec<String>,
    pub(super) dependent_required: BTreeMap<String, Vec<String>>,
    pub(super) dependent_schemas: BTreeMap<String, Id>,

    /// With the target of `$ref`.
    pub(super) all_of: Vec<Id>,
    pub(super) unions: Vec<Union>,
    pub(super) not: Option<Id>,
    pub(super) condition: Option<Condition>,

    /// Whether the value is `writeOnly` or a password, and whether it or any value within it is.
    pub(super) is_secret: bool,
    pub(super) holds_secret: bool,

    /// The description, and what else is said in words only.
    pub(super) sentences: Vec<String>,
    /// Whether the first of those is the description.
    pub(super) is_described: bool,
    pub(super) default: Option<(Value, Tape<'static>)>,
    /// The keywords that are published as they came.
    pub(super) verbatim: Map<String, Value>,
}

pub(super) struct Property {
    pub rule: Id,
    pub null: Null,
}

/// An `anyOf` or a `oneOf`.
pub(super) struct Union {
    pub variants: Vec<Id>,
    pub exclusive: bool,
    /// A required key that has a constant of its own in each variant, and those constants.
    pub tag: Option<(String, Vec<String>)>,
}

pub(super) struct Condition {
    pub test: Id,
    pub then: Option<Id>,
    pub otherwise: Option<Id>,
}

/// An `enum` or a `const`.
pub(super) struct Values {
    pub listed: Vec<Value>,
    texts: HashSet<String>,
    others: HashSet<Vec<u8>>,
}

impl Values {
    pub fn new(listed: Vec<Value>) -> Self {
        let texts = listed.iter().filter_map(Value::as_str).map(Into::into).collect();
        let others = listed.iter().filter(|value| !value.is_string());
        let others = others.map(|value| Tape::of(value).root().canonical()).collect();
        Self { listed, texts, others }
    }

    pub fn contains(&self, json: Json<'_>) -> bool {
        match json.as_str() {
            Some(text) => self.texts.contains(text),
            None => !self.others.is_empty() && self.others.contains(&json.canonical()),
        }
    }
}

/// A set of JSON Schema's types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Types(u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    pub const FRACTION: Self = Self(8);
    pub const NUMBER: Self = Self(4 | 8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ALL: Self = Self(127);

    const NAMES: [(Self, &str); 7] = [
        (Self::OBJECT, "object"),
        (Self::ARRAY, "array"),
        (Self::STRING, "string"),
        (Self::NUMBER, "number"),
        (Self::INTEGER, "integer"),
        (Self::BOOLEAN, "boolean"),
        (Self::NULL, "null"),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|(_, known)| *known == name).map(|(types, _)| types)
    }

    /// Each type in the set, with its name. An integer is not listed beside a number.
    pub fn each(self) -> impl Iterator<Item = (Self, &'static str)> {
        Self::NAMES.into_iter().filter(move |(one, _)| match *one {
            Self::NUMBER => self.overlaps(Self::FRACTION),
            Self::INTEGER => self.and(Self::NUMBER) == Self::INTEGER,
            other => self.overlaps(other),
        })
    }

    pub fn of(json: Json<'_>) -> Self {
        match json.node() {
            Node::Null | Node::Cleared | Node::Absent => Self::NULL,
            Node::Bool(_) => Self::BOOLEAN,
            Node::Float(float) if float.fract() != 0.0 => Self::FRACTION,
            Node::Float(_) | Node::Negative(_) | Node::Unsigned(_) => Self::INTEGER,
            Node::Text(_) => Self::STRING,
            Node::Array(_) => Self::ARRAY,
            Node::Object(_) => Self::OBJECT,
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.and(other) != Self::NONE
    }
}

impl Default for Types {
    fn default() -> Self {
        Self::ALL
    }
}

impl Rule {
    /// The rules that `properties`, `patternProperties` and `additionalProperties` give a member.
    pub fn rules_of(&self, key: &str) -> impl Iterator<Item = Id> {
        let declared = self.properties.get(key).map(|property| property.rule);
        let patterns = self.pattern_properties.iter();
        let matched = patterns.filter(move |(_, pattern, _)| pattern.is_match(key));
        let mut rules = declared.into_iter().chain(matched.map(|(.., id)| *id)).peekable();
        let additional = self.additional_properties.filter(|_| rules.peek().is_none());
        rules.chain(additional)
    }

    pub fn rule_of_item(&self, index: usize) -> Option<Id> {
        self.prefix_items.get(index).copied().or(self.items)
    }

    /// Each key that the rule names.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let dependent = self.dependent_required.iter();
        let dependent = dependent.flat_map(|(key, needed)| std::iter::once(key).chain(needed));
        let keys = self.properties.keys().chain(&self.required).chain(dependent);
        keys.chain(self.dependent_schemas.keys()).map(String::as_str)
    }

    /// Whether the rule says anything of a key, by its name or otherwise.
    pub fn knows(&self, key: &str) -> bool {
        self.rules_of(key).next().is_some()
            || self.unevaluated_properties.is_some()
            || self.keys().any(|named| named == key)
    }

    /// Whether a key that is valid by itself can make the object invalid.
    pub fn relates_keys(&self) -> bool {
        self.not.is_some()
            || self.condition.is_some()
            || self.key_count.max < usize::MAX
            || !self.dependent_required.is_empty()
            || !self.dependent_schemas.is_empty()
    }

    /// The rules that may apply to the same value, apart from `not`.
    pub fn in_place(&self) -> impl Iterator<Item = Id> {
        let variants = self.unions.iter().flat_map(|union| &union.variants);
        let condition = self.condition.iter();
        let condition = condition.flat_map(|rules| [Some(rules.test), rules.then, rules.otherwise]);
        let others = self.all_of.iter().chain(variants).chain(self.dependent_schemas.values());
        others.copied().chain(condition.flatten())
    }
}

impl Schema {
    pub(super) const ROOT: Id = 0;

    /// The types that a value can have under a rule and those in its place.
    pub(super) fn types(&self, id: Id) -> Types {
        let rule = &self[id];
        let of_union = |union: &Union| {
            union.variants.iter().fold(Types::NONE, |types, id| types.or(self.types(*id)))
        };
        let parts = rule.all_of.iter().map(|id| self.types(*id));
        parts.chain(rule.unions.iter().map(of_union)).fold(rule.types, Types::and)
    }

    /// Whether a rule takes strings, and not only some that it lists.
    pub(super) fn takes_text(&self, id: Id) -> bool {
        self.types(id).overlaps(Types::STRING)
            && self.family(id).iter().all(|rule| rule.values.is_none())
    }

    /// A rule and its `allOf`, which all apply to the value whatever it is.
    pub(super) fn parts(&self, id: Id) -> Vec<&Rule> {
        self.reachable(id, |rule| rule.all_of.clone())
    }

    /// A rule and all that may apply in its place.
    pub(super) fn family(&self, id: Id) -> Vec<&Rule> {
        self.reachable(id, |rule| rule.in_place().collect())
    }

    fn reachable(&self, id: Id, next: impl Fn(&Rule) -> Vec<Id>) -> Vec<&Rule> {
        let mut ids = vec![id];
        let mut index = 0;
        while let Some(&id) = ids.get(index) {
            for id in next(&self[id]) {
                if !ids.contains(&id) {
                    ids.push(id);
                }
            }
            index += 1;
        }
        ids.into_iter().map(|id| &self[id]).collect()
    }

    /// Whether null is a value that the schema names, and not merely one of all values.
    pub(crate) fn names_null(&self) -> bool {
        let types = self.types(Self::ROOT);
        types.overlaps(Types::NULL) && types != Types::ALL
    }

    /// Makes this the schema of a tool's own arguments, and gives the keys that it names.
    pub(crate) fn flatten(&mut self) -> Result<Vec<String>, String> {
        if !self.types(Self::ROOT).overlaps(Types::OBJECT) {
            return Err("a flattened parameter needs the schema of an object".into());
        }
        // Here an empty list of properties is a tool without arguments, and not a free-form value.
        let root = &mut self.rules[Self::ROOT];
        root.closed |= self.origin == Origin::Schemars || root.verbatim.contains_key("properties");
        let family = self.family(Self::ROOT);
        let mut keys: Vec<_> = family.iter().flat_map(|rule| rule.keys()).map(Into::into).collect();
        keys.sort_unstable();
        keys.dedup();
        Ok(keys)
    }

    /// Whether a key is another name for one of the object's own.
    pub(crate) fn has_alias(&self, key: &str) -> bool {
        self[Self::ROOT].aliases.contains_key(key)
    }

    /// Whether the object may have keys that the schema does not name.
    pub(crate) fn takes_other_keys(&self) -> bool {
        let takes_others = |rule: &&Rule| {
            let mut others = rule.additional_properties.iter().chain(&rule.unevaluated_properties);
            others.any(|id| self[*id].types != Types::NONE) || !rule.pattern_properties.is_empty()
        };
        !self.is_closed(Self::ROOT) || self.family(Self::ROOT).iter().any(takes_others)
    }

    fn is_closed(&self, id: Id) -> bool {
        let rule = &self[id];
        let all_closed = |union: &Union| union.variants.iter().all(|id| self.is_closed(*id));
        rule.closed
            || rule.additional_properties.is_some()
            || !rule.types.overlaps(Types::OBJECT)
            || rule.all_of.iter().any(|id| self.is_closed(*id))
            || rule.unions.iter().any(all_closed)
    }
}

impl Index<Id> for Schema {
    type Output = Rule;

    fn index(&self, id: Id) -> &Rule {
        &self.rules[id]
    }
}
