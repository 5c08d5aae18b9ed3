//! Whether serde could build an untagged variant from a value that was meant for a later one.

use crate::json::{Json, Node};
use crate::shape::keys::Keys;
use crate::shape::tree::{Field, Kind, Presence, Select, Shape, Variant};

/// Whether serde is sure to refuse the value as this shape's type. It looks only at the value and
/// its own members, so that asking at each level of a nested value stays linear.
pub(super) fn surely_unreadable(shape: &Shape, json: Json<'_>) -> bool {
    let shape = shape.resolved();
    match (shape.kind, json.node()) {
        _ if is_another_value(shape, json) => true,
        _ if has_own_code(shape) => false,
        (Kind::Union { select: Select::First, variants }, _) => {
            !json.is_null() && variants.iter().all(|variant| surely_unreadable(variant.shape, json))
        }
        (Kind::Union { select, variants }, Node::Object(_)) => {
            let named = Variant::of(select, variants, json);
            // serde also takes a variant's number for its tag.
            let is_numbered = matches!(select, Select::Tag(tag) if json.get(tag).is_some_and(|it| it.as_integer().is_some()));
            named.is_none() && !is_numbered
        }
        (Kind::Object { fields, flat: true }, Node::Object(_)) => {
            refuses_members(fields, shape.denies_unknown, json)
        }
        (Kind::Object { .. }, Node::Object(_)) => {
            refuses_members(Keys::of(shape).fields(), false, json)
        }
        _ => false,
    }
}

fn refuses_members(fields: &[&Field], denies_unknown: bool, json: Json<'_>) -> bool {
    let is_missing = |field: &&Field| {
        matches!(field.presence, Presence::Required)
            && !field.shape.nullable
            && !json.members().any(|(key, _)| field.answers_to(key))
    };
    let is_refused = |(key, value)| match fields.iter().find(|field| field.answers_to(key)) {
        Some(field) => is_another_value(field.shape.resolved(), value),
        None => denies_unknown,
    };
    fields.iter().any(is_missing) || json.members().any(is_refused)
}

/// Whether the value is of a type, a name or a size that the Rust type cannot hold.
fn is_another_value(shape: &Shape, json: Json<'_>) -> bool {
    match (shape.kind, json.node()) {
        _ if json.is_null() || has_own_code(shape) => false,
        (Kind::Choice(variants), Node::Text(name)) => Variant::find(variants, name).is_none(),
        (Kind::Integer(integer), _) => json
            .as_integer()
            .is_none_or(|whole| whole < integer.capacity.0 || whole > integer.capacity.1),
        (Kind::Bool, node) => !matches!(node, Node::Bool(_)),
        // serde also reads a struct from an array, and a unit or a unit variant from an object.
        (Kind::Object { .. }, Node::Array(_))
        | (Kind::Choice(_) | Kind::Null, Node::Array(_) | Node::Object(_))
        | (Kind::Union { .. }, _) => false,
        _ => !has_type(shape, json),
    }
}

/// A custom deserializer, which always brings a check, may take more than its shape says.
fn has_own_code(shape: &Shape) -> bool {
    shape.checks[0].is_some()
}

/// Whether the value has the JSON type of the shape, whatever else is wrong with it.
pub(super) fn has_type(shape: &Shape, json: Json<'_>) -> bool {
    match (shape.resolved().kind, json.node()) {
        (Kind::Union { variants, .. }, _) => variants.iter().any(|v| has_type(v.shape, json)),
        (Kind::Integer(_) | Kind::Float(_), _) => json.as_float().is_some(),
        (Kind::Text(_) | Kind::Choice(_), Node::Text(_))
        | (Kind::List { .. }, Node::Array(_))
        | (Kind::Object { .. } | Kind::Map { .. }, Node::Object(_))
        | (Kind::Any, _) => true,
        _ => false,
    }
}
