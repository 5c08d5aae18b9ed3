//! No default may break the rules of its value.
//!
//! Const code can run neither a pattern, a check nor a `Default` impl, so `build` does.

use serde_json::{Map, Value};

use super::fault::{ADVICE_FOR_SERDE, broken_default};
use super::tree::{Field, Literal, Presence, Shape};
use super::validate::{Options, validate};
use crate::json::Tape;

/// Checks the default of each field within a shape.
pub(crate) fn check(shape: &Shape) -> Result<(), String> {
    shape.try_for_each_field(&mut |field: &Field| {
        let (default, advice) = match field.presence {
            Presence::Default(literal) => {
                let sent = if let Literal::Text(_) = literal { &Shape::TEXT } else { &field.shape };
                (Tape(vec![literal.node(sent)]), "change one of the two")
            }
            Presence::Filled(default) if field.shape.has_rules() && !field.flatten => {
                (Tape::of(&default()), ADVICE_FOR_SERDE)
            }
            _ => return Ok(()),
        };
        let options = Options { null_is_unknown: true, ..Options::default() };
        match validate(&field.shape, default.root(), options) {
            Ok(_) => Ok(()),
            Err(_) => Err(broken_default(field.key, advice)),
        }
    })
}

/// A struct as it would be sent, from its fields. A flattened field has an empty key.
pub fn object_as_sent(fields: Vec<(&str, Value)>) -> Value {
    let mut members = Map::new();
    for (key, value) in fields {
        match (key, value) {
            ("", Value::Object(flattened)) => members.extend(flattened),
            ("", _) => return Value::Null,
            (key, value) => drop(members.insert(key.into(), value)),
        }
    }
    members.into()
}
