//! Says in words what a shape takes, for descriptions and for error messages alike.

use super::bounds::{Length, Number};
use super::text::Writer;
use super::tree::{Kind, Literal, Shape, Variant};

/// Whether an author gave the shape limits, which some hosts strip from a schema.
pub(super) const fn has_limits(shape: &Shape) -> bool {
    match &shape.kind {
        Kind::Integer(integer) => integer.stated.0 || integer.stated.1 || integer.nonzero,
        Kind::Float(float) => float.min.is_some() || float.max.is_some(),
        Kind::Text(text) => !text.is_free(),
        Kind::List { length, unique, .. } => length.is_limited() || *unique,
        Kind::Map { length, .. } => length.is_limited(),
        _ => false,
    }
}

/// Writes a phrase such as "an integer from 1 to 99". `all_limits` adds those of the Rust type.
pub(super) const fn describe(shape: &Shape, all_limits: bool, out: &mut Writer<'_>) {
    match &shape.kind {
        Kind::Any => out.put("any JSON value"),
        Kind::Null => out.put("null"),
        Kind::Bool => out.put("true or false"),
        Kind::Integer(integer) => {
            out.put(if integer.nonzero { "a non-zero integer" } else { "an integer" });
            let min = limit(integer.min, integer.stated.0 || all_limits);
            range(min, limit(integer.max, integer.stated.1 || all_limits), out);
        }
        Kind::Float(float) => {
            out.put(if all_limits && float.capacity < f64::MAX {
                "a 32-bit number"
            } else {
                "a number"
            });
            range(float.min, float.max, out);
        }
        Kind::Text(text) if text.base64 => {
            out.put("base64");
            size(text.length, " byte", out);
        }
        Kind::Text(text) => {
            out.put(if let Some(format) = text.format { format.noun() } else { "a string" });
            size(text.length, " character", out);
            if let Some(pattern) = text.pattern {
                out.put(" matching ");
                out.put_text(pattern.source);
            }
        }
        Kind::Choice(variants) => names(variants, out),
        Kind::List { length, unique, .. } => {
            out.put("an array");
            size(*length, " item", out);
            out.put(if *unique { " without duplicates" } else { "" });
        }
        Kind::Map { length, .. } => {
            out.put("an object");
            size(*length, " key", out);
        }
        _ => out.put("an object"),
    }
}

pub(super) const fn names(mut variants: &[Variant], out: &mut Writer<'_>) {
    out.put(if variants.len() > 1 { "one of " } else { "" });
    while let [variant, others @ ..] = variants {
        quoted(variant.name, out);
        out.put(if others.is_empty() { "" } else { ", " });
        variants = others;
    }
}

pub(super) const fn quoted(text: &str, out: &mut Writer<'_>) {
    out.put_text("\"");
    out.put_text(text);
    out.put_text("\"");
}

/// Writes a default as a sentence would show it. All but a string are valid JSON, too.
pub(super) const fn literal(literal: Literal, out: &mut Writer<'_>) {
    match literal {
        Literal::Bool(value) => out.put(if value { "true" } else { "false" }),
        Literal::Number(number) => out.put_number(number),
        Literal::Text(text) => quoted(text, out),
        Literal::EmptyList => out.put("[]"),
    }
}

const fn limit(value: i128, shown: bool) -> Option<Number> {
    if shown { Some(Number::Whole(value)) } else { None }
}

const fn range(min: Option<Number>, max: Option<Number>, out: &mut Writer<'_>) {
    if let Some(min) = min {
        out.put(if max.is_some() { " from " } else { " of at least " });
        out.put_number(min);
    }
    if let Some(max) = max {
        out.put(if min.is_some() { " to " } else { " of at most " });
        out.put_number(max);
    }
}

pub(super) const fn size(length: Length, unit: &str, out: &mut Writer<'_>) {
    let (words, last) = match (length.min, length.max) {
        (0, usize::MAX) => return,
        (min, max) if min == max => (" of exactly ", max),
        (0, max) => (" of at most ", max),
        (min, usize::MAX) => (" of at least ", min),
        (min, max) => {
            out.put(" of ");
            out.put_integer(min as i128);
            (" to ", max)
        }
    };
    out.put(words);
    out.put_integer(last as i128);
    out.put(unit);
    out.put(if last == 1 { "" } else { "s" });
}

impl Shape {
    /// Whether anything within says more than its type's JSON form.
    pub(crate) fn has_rules(&self) -> bool {
        has_limits(self)
            || self.checks[0].is_some()
            || match self.kind {
                Kind::List { item, .. } => item.has_rules(),
                Kind::Map { key, value, .. } => key.has_rules() || value.has_rules(),
                Kind::Object { fields, .. } => fields.iter().any(|field| field.shape.has_rules()),
                Kind::Link { .. } => true,
                _ => false,
            }
    }
}

impl Writer<'_> {
    pub const fn put_number(&mut self, number: Number) {
        match number {
            Number::Whole(whole) => self.put_integer(whole),
            Number::Float(_, text) => self.put(text),
        }
    }
}
