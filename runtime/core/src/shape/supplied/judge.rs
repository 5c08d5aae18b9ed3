//! The verdict that JSON Schema defines, with each fault in words.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::number::Number;
use super::rule::{Id, Rule, Schema, Types, Union};
use super::wording;
use crate::json::{Json, Node};
use crate::shape::fault::{Faults, Path, Quoted, Step, unknown_key};
use crate::shape::meter::Meter;

/// A value with fewer nodes is judged again sooner than it is looked up.
const WORTH_REMEMBERING: usize = 12;

/// A trial has met its first fault, or the fuel is gone.
pub(super) struct Misfit;

pub(super) type Verdict = Result<(), Misfit>;

pub(super) struct Judge<'j, 'b> {
    pub schema: &'j Schema,
    pub meter: &'j mut Meter<'b>,
    faults: &'j mut Faults,
    /// Whether only the verdict is wanted. The first fault then ends the walk.
    trying: bool,
    /// By the rule and the value's address, so that nested unions judge each value once.
    verdicts: HashMap<(Id, usize), bool>,
}

impl<'j, 'b> Judge<'j, 'b> {
    pub fn new(schema: &'j Schema, faults: &'j mut Faults, meter: &'j mut Meter<'b>) -> Self {
        Self { schema, meter, faults, trying: false, verdicts: HashMap::new() }
    }

    pub fn fits(&mut self, id: Id, json: Json<'_>) -> bool {
        let key = (id, std::ptr::from_ref(json.node()).addr());
        let is_large = json.size() >= WORTH_REMEMBERING;
        if is_large && let Some(verdict) = self.verdicts.get(&key) {
            return *verdict;
        }
        let was_trying = self.set_trying(true);
        let verdict = self.value(id, json, &Path::ROOT).is_ok();
        self.set_trying(was_trying);
        if is_large && was_trying {
            self.meter.weigh(2 * size_of_val(&(key, verdict)));
            self.verdicts.insert(key, verdict);
        }
        verdict
    }

    /// Begins or ends a trial, and says whether one was on.
    pub fn set_trying(&mut self, trying: bool) -> bool {
        std::mem::replace(&mut self.trying, trying)
    }

    pub fn fault(&mut self, at: &Path<'_>, problem: impl FnOnce() -> String) -> Verdict {
        if self.trying {
            return Err(Misfit);
        }
        self.faults.add(at, problem);
        Ok(())
    }

    pub fn burn(&mut self, work: usize) -> Verdict {
        self.meter.burn(work);
        self.meter.excess().map_or(Ok(()), |_| Err(Misfit))
    }

    pub fn value(&mut self, id: Id, json: Json<'_>, at: &Path<'_>) -> Verdict {
        let schema = self.schema;
        let rule = &schema[id];
        let mut at = *at;
        at.secret |= rule.is_secret;
        let at = &at;
        self.burn(if rule.unique_items { json.size() } else { Meter::cost_of_node(json) })?;
        if !fits_by_itself(rule, json) {
            self.fault(at, || wording::mismatch(schema, id, json, at.secret))?;
            if !rule.types.overlaps(Types::of(json)) {
                return Ok(());
            }
        }
        match json.node() {
            Node::Array(_) => self.items(rule, json, at)?,
            Node::Object(_) => self.members(id, json, at)?,
            _ => {}
        }
        self.in_place(id, json, at)
    }

    fn in_place(&mut self, id: Id, json: Json<'_>, at: &Path<'_>) -> Verdict {
        let schema = self.schema;
        let rule = &schema[id];
        for part in &rule.all_of {
            self.value(*part, json, at)?;
        }
        for union in &rule.unions {
            self.union(id, union, json, at)?;
        }
        if let Some(not) = rule.not
            && self.fits(not, json)
        {
            self.fault(at, || wording::excluded(schema, not))?;
        }
        for consequence in self.consequences(rule, json) {
            self.value(consequence, json, at)?;
        }
        Ok(())
    }

    /// The rules that apply because of what the value is: `then` or `else`, and `dependentSchemas`.
    pub fn consequences(&mut self, rule: &Rule, json: Json<'_>) -> Vec<Id> {
        let mut rules = Vec::new();
        if let Some(condition) = &rule.condition {
            let holds = self.fits(condition.test, json);
            rules.extend(if holds { condition.then } else { condition.otherwise });
        }
        let dependent = rule.dependent_schemas.iter();
        rules.extend(dependent.filter(|(key, _)| json.member(key).is_some()).map(|(_, id)| *id));
        rules
    }

    fn union(&mut self, id: Id, union: &Union, json: Json<'_>, at: &Path<'_>) -> Verdict {
        let schema = self.schema;
        if let Some((tag, names)) = union.tag.as_ref().filter(|_| json.is_object()) {
            return match tagged(union, json) {
                Some(variant) => self.value(variant, json, at),
                None => self.fault(&at.to(Step::Field(tag)), || {
                    wording::unknown_tag(names, json.member(tag), at.secret)
                }),
            };
        }
        let mut fitting = union.variants.iter().filter(|variant| self.fits(**variant, json));
        if fitting.next().is_some() {
            if union.exclusive && fitting.next().is_some() {
                return self
                    .fault(at, || "fits several alternatives, and must fit only one".into());
            }
            return Ok(());
        }
        if self.trying {
            return Err(Misfit);
        }
        match closest(schema, union, json) {
            Some(variant) => self.value(variant, json, at),
            None => self.fault(at, || wording::mismatch(schema, id, json, at.secret)),
        }
    }

    fn items(&mut self, rule: &Rule, json: Json<'_>, at: &Path<'_>) -> Verdict {
        let mut seen = rule.unique_items.then(HashMap::new);
        for (index, item) in json.items().enumerate() {
            let at = at.to(Step::Index(index));
            if let Some(id) = rule.rule_of_item(index) {
                self.value(id, item, &at)?;
            }
            let first = seen.as_mut().map(|seen| *seen.entry(item.canonical()).or_insert(index));
            if let Some(first) = first.filter(|first| *first != index) {
                self.fault(&at, || crate::shape::fault::repeated_item(first))?;
            }
        }
        if let Some((wanted, count)) = rule.contains {
            let found = json.items().filter(|item| self.fits(wanted, *item)).count();
            if !count.allows(found) {
                let schema = self.schema;
                self.fault(at, || wording::contains(schema, wanted, count, found))?;
            }
        }
        Ok(())
    }

    fn members(&mut self, id: Id, json: Json<'_>, at: &Path<'_>) -> Verdict {
        let schema = self.schema;
        let rule = &schema[id];
        let evaluating = rule.unevaluated_properties.map(|rest| (rest, self.evaluating(id, json)));
        let mut parts = json.items();
        while let (Some(name), Some(member)) = (parts.next(), parts.next()) {
            let key = name.as_str().unwrap_or_default();
            let is_declared = rule.properties.contains_key(key);
            let at = at.to(if is_declared { Step::Field(key) } else { Step::Key(key) });
            if let Some(names) = rule.property_names {
                self.value(names, name, &at)?;
            }
            let unevaluated = evaluating.as_ref().filter(|(_, rules)| !evaluates(rules, key));
            for id in rule.rules_of(key).chain(unevaluated.map(|(rest, _)| *rest)) {
                if schema[id].types == Types::NONE && !is_declared {
                    self.fault(&at, || {
                        unknown_key(key, rule.properties.keys().map(String::as_str))
                    })?;
                } else {
                    self.value(id, member, &at)?;
                }
            }
        }
        for key in rule.required.iter().filter(|key| json.member(key).is_none()) {
            self.fault(&at.to(Step::Field(key)), || wording::missing(schema, id, key))?;
        }
        for (given, needed) in &rule.dependent_required {
            let needed = needed.iter().filter(|_| json.member(given).is_some());
            for key in needed.filter(|key| json.member(key).is_none()) {
                let problem = || format!("missing; it is needed with {}", Quoted(given));
                self.fault(&at.to(Step::Field(key)), problem)?;
            }
        }
        Ok(())
    }

    /// A rule, and after it those in its place that the value fits.
    fn evaluating(&mut self, id: Id, json: Json<'_>) -> Vec<&'j Rule> {
        let schema = self.schema;
        let mut ids = vec![id];
        let mut index = 0;
        while let Some(rule) = ids.get(index).map(|id| &schema[*id]) {
            let variants = rule.unions.iter().flat_map(|union| &union.variants).copied();
            let tried = variants.chain(rule.condition.as_ref().map(|condition| condition.test));
            let mut next: Vec<_> = tried.filter(|id| self.fits(*id, json)).collect();
            next.extend(self.consequences(rule, json));
            next.extend(&rule.all_of);
            next.retain(|id| !ids.contains(id));
            ids.extend(next);
            index += 1;
        }
        ids.into_iter().map(|id| &schema[id]).collect()
    }
}

/// Whether `unevaluatedProperties` in the first of these rules leaves a key alone.
fn evaluates(rules: &[&Rule], key: &str) -> bool {
    rules.iter().any(|rule| rule.rules_of(key).next().is_some())
        || rules[1..].iter().any(|rule| rule.unevaluated_properties.is_some())
}

/// Whether the value has the rule's type and keeps its limits, whatever is inside it.
fn fits_by_itself(rule: &Rule, json: Json<'_>) -> bool {
    let keeps_limits = || match json.node() {
        Node::Text(text) => {
            rule.characters.allows_text(text)
                && rule.format.is_none_or(|format| format.accepts(text))
                && rule.pattern.as_ref().is_none_or(|(_, pattern)| pattern.is_match(text))
        }
        Node::Array(extent) => rule.item_count.allows(extent.len),
        Node::Object(extent) => rule.key_count.allows(extent.len),
        _ => Number::of(json).is_none_or(|number| {
            rule.min.is_none_or(|min| min.allows(number, Ordering::Less))
                && rule.max.is_none_or(|max| max.allows(number, Ordering::Greater))
                && rule.multiple_of.is_none_or(|step| number.is_multiple_of(step))
                && rule.capacity.is_none_or(|(least, most)| {
                    number.compare(Number::Whole(least)).is_ge()
                        && number.compare(Number::Whole(most)).is_le()
                })
        }),
    };
    rule.types.overlaps(Types::of(json))
        && rule.values.as_ref().is_none_or(|values| values.contains(json))
        && keeps_limits()
}

/// The variant that an object names by the union's tag.
pub(super) fn tagged(union: &Union, json: Json<'_>) -> Option<Id> {
    let (tag, names) = union.tag.as_ref()?;
    let sent = json.member(tag)?.as_str()?;
    names.iter().position(|name| name == sent).map(|index| union.variants[index])
}

/// The variant that was most likely meant: of the value's type, with the most keys in common.
pub(super) fn closest(schema: &Schema, union: &Union, json: Json<'_>) -> Option<Id> {
    if union.tag.is_some() {
        return tagged(union, json);
    }
    // A fraction where an integer is wanted is still nearer to that than to anything else.
    let kind = if json.as_float().is_some() { Types::NUMBER } else { Types::of(json) };
    let likeness = |id: &Id| -> i64 {
        let family = schema.family(*id);
        let member = |(key, value): (&str, Json<'_>)| {
            let mut rules = family.iter().flat_map(|rule| rule.rules_of(key)).peekable();
            let is_known = rules.peek().is_some();
            i64::from(is_known) + i64::from(rules.any(|id| fits_by_itself(&schema[id], value)))
        };
        json.members().take(256).map(member).sum()
    };
    let candidates = union.variants.iter().copied().filter(|id| schema.types(*id).overlaps(kind));
    candidates.rev().max_by_key(likeness)
}
