//! Says in words what a rule takes, for descriptions and for error messages alike.

use serde_json::Value;

use super::number::Limit;
use super::rule::{Id, Rule, Schema, Types};
use crate::json::Json;
use crate::shape::bounds::Length;
use crate::shape::describe::size;
use crate::shape::fault::{Wanted, phrase, unexpected};

pub(super) fn mismatch(schema: &Schema, id: Id, json: Json<'_>, secret: bool) -> String {
    let rule = &schema[id];
    let types = schema.types(id).without(Types::NULL);
    let wanted = match &rule.values {
        Some(values) if types == Types::STRING => {
            Wanted::Name(values.listed.iter().filter_map(Value::as_str).collect())
        }
        _ if types.overlaps(Types::STRING) => Wanted::Text(rule.characters),
        _ if types.overlaps(Types::NUMBER) => Wanted::Number,
        _ if types.overlaps(Types::BOOLEAN) => Wanted::Boolean,
        _ => Wanted::Other,
    };
    let mut expected = expectation(schema, id);
    if let Some((least, most)) = rule.capacity.filter(|_| types == Types::INTEGER)
        && json.as_integer().is_some_and(|sent| sent < least || sent > most)
        && (rule.min.is_none() || rule.max.is_none())
    {
        expected = format!("{expected}, within {least} to {most}");
    }
    unexpected(&expected, &wanted, json, secret || schema[id].holds_secret)
}

pub(super) fn missing(schema: &Schema, id: Id, key: &str) -> String {
    match schema[id].properties.get(key) {
        Some(property) => format!("missing; expected {}", expectation(schema, property.rule)),
        None => "missing".into(),
    }
}

pub(super) fn unknown_tag(names: &[String], sent: Option<Json<'_>>, secret: bool) -> String {
    let expected = one_of(names.iter().map(|name| Value::from(name.as_str())));
    let wanted = Wanted::Name(names.iter().map(String::as_str).collect());
    match sent {
        Some(sent) => unexpected(&expected, &wanted, sent, secret),
        None => format!("missing; expected {expected}"),
    }
}

pub(super) fn excluded(schema: &Schema, not: Id) -> String {
    match &schema[not].required[..] {
        [] => format!("must not be {}", expectation(schema, not)),
        keys => format!("must not have {} like this", Value::from(keys)),
    }
}

pub(super) fn contains(schema: &Schema, wanted: Id, count: Length, found: usize) -> String {
    let count = phrase(|out| size(count, " item", out));
    format!("expected a part{count} of which each is {}, got {found}", expectation(schema, wanted))
}

/// A phrase such as "an integer from 1 to 99".
pub(super) fn expectation(schema: &Schema, id: Id) -> String {
    let rule = &schema[id];
    if rule.types != Types::ALL {
        return own_expectation(rule);
    }
    let variants = rule.unions.first().map(|union| &union.variants[..]);
    let Some(variants) = variants.or(rule.all_of.get(..1)) else { return own_expectation(rule) };
    let mut each: Vec<_> = variants.iter().map(|id| expectation(schema, *id)).collect();
    each.dedup();
    // Null is rarely what a model should send, so it is named only if nothing else fits.
    if each.len() > 1 {
        each.retain(|phrase| phrase != "null");
    }
    each.join(" or ")
}

pub(super) fn own_expectation(rule: &Rule) -> String {
    if rule.types == Types::NONE {
        return "no value at all".into();
    }
    if let Some(values) = &rule.values {
        return one_of(values.listed.iter().cloned());
    }
    let types = match rule.types {
        Types::NULL => Types::NULL,
        Types::ALL if !has_limits(rule) => return "any JSON value".into(),
        others => others.without(Types::NULL),
    };
    // A rule that names no type is about those that it limits.
    let is_meant = |one: &Types| {
        rule.types != Types::ALL || of_type(rule, *one) != of_type(&Rule::default(), *one)
    };
    let meant = types.each().map(|(one, _)| one).filter(is_meant);
    let each: Vec<_> = meant.map(|one| of_type(rule, one)).collect();
    each.join(" or ")
}

/// Whether the rule has limits, which some hosts strip from a schema.
pub(super) fn has_limits(rule: &Rule) -> bool {
    let lengths = [rule.characters, rule.item_count, rule.key_count];
    lengths.iter().any(|length| length.is_limited())
        || rule.min.or(rule.max).is_some()
        || rule.multiple_of.is_some()
        || rule.pattern.is_some()
        || rule.format.is_some()
        || rule.unique_items
}

fn of_type(rule: &Rule, one: Types) -> String {
    let size = |length, unit| phrase(|out| size(length, unit, out));
    match one {
        Types::OBJECT => format!("an object{}", size(rule.key_count, " key")),
        Types::ARRAY => {
            let unique = if rule.unique_items { " without duplicates" } else { "" };
            format!("an array{}{unique}", size(rule.item_count, " item"))
        }
        Types::STRING => {
            let noun = rule.format.map_or("a string", toolcast_formats::Format::noun);
            let pattern = rule.pattern.as_ref().map(|(source, _)| format!(" matching {source}"));
            format!("{noun}{}{}", size(rule.characters, " character"), pattern.unwrap_or_default())
        }
        Types::NUMBER | Types::INTEGER => {
            let noun = if one == Types::INTEGER { "an integer" } else { "a number" };
            let step = rule.multiple_of.map(|step| format!(" that is a multiple of {step}"));
            format!("{noun}{}{}", range(rule.min, rule.max), step.unwrap_or_default())
        }
        Types::BOOLEAN => "true or false".into(),
        _ => "null".into(),
    }
}

fn range(min: Option<Limit>, max: Option<Limit>) -> String {
    let side = |limit: Limit, inclusive: &str, exclusive: &str| {
        format!(" {} {}", if limit.exclusive { exclusive } else { inclusive }, limit.number)
    };
    match (min, max) {
        (Some(min), Some(max)) if !min.exclusive && !max.exclusive => {
            format!(" from {} to {}", min.number, max.number)
        }
        _ => {
            let min = min.map(|min| side(min, "of at least", "above"));
            let max = max.map(|max| side(max, "of at most", "below"));
            min.into_iter().chain(max).collect::<Vec<_>>().join(" and")
        }
    }
}

fn one_of(values: impl Iterator<Item = Value>) -> String {
    let values: Vec<_> = values.take(50).map(|value| value.to_string()).collect();
    let listed = format!("{}{}", if values.len() > 1 { "one of " } else { "" }, values.join(", "));
    phrase(|out| out.put(&listed))
}
