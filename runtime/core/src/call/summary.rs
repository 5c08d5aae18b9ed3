//! A call's arguments without their secrets: for middleware, and as the summary of a tool that names none.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::json::{Json, Node};
use crate::shape::validate::validate;
use crate::shape::{Holds, Input, Keys, Kind, Options, Select, Shape, Variant, decoded_len};
use crate::tool::{CONFIRMATION_TOKEN, Context};

/// The title, then a line for each argument. Values are JSON, so none can pose as another line,
/// and keys are sorted, so their order does not change the summary.
pub(super) fn of_arguments(title: &str, context: &Context<'_>) -> String {
    let mut lines = vec![title.to_owned()];
    for (key, value) in context.arguments.given_members().collect::<BTreeMap<_, _>>() {
        if key != CONFIRMATION_TOKEN.key {
            let value = shown(context.input.shape_of(key), value, Bytes::Counted);
            lines.push(format!("{}: {value}", key.escape_debug()));
        }
    }
    lines.join("\n")
}

pub(super) fn redacted(input: &Input, arguments: Json<'_>) -> Value {
    let own = arguments.given_members().filter(|(key, _)| *key != CONFIRMATION_TOKEN.key);
    own.map(|(key, value)| (key, shown(input.shape_of(key), value, Bytes::Whole))).collect()
}

/// How base64 is shown. A person cannot read it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bytes {
    Whole,
    Counted,
}

fn shown(shape: &Shape, json: Json<'_>, bytes: Bytes) -> Value {
    let counts = bytes == Bytes::Counted && shape.holds.any(Holds::BYTES);
    let hidden = || Value::from("(hidden)");
    match (shape.resolved().kind, json.node()) {
        _ if json.is_null() => Value::Null,
        _ if shape.secret || shape.resolved().secret => hidden(),
        (Kind::Text(_), Node::Text(text)) if counts => {
            format!("({} bytes)", decoded_len(text).unwrap_or(0)).into()
        }
        _ if !shape.may_hold_secret() && !counts => {
            serde_json::from_slice(&json.canonical()).unwrap_or_else(|_| hidden())
        }
        (Kind::List { item, .. }, _) => {
            json.items().map(|value| shown(item, value, bytes)).collect()
        }
        (Kind::Map { key, .. }, _) if key.secret => hidden(),
        (Kind::Union { select: Select::First, variants }, _) => {
            let fits =
                |variant: &&Variant| validate(variant.shape, json, Options::default()).is_ok();
            variants
                .iter()
                .find(fits)
                .map_or_else(hidden, |variant| shown(variant.shape, json, bytes))
        }
        (_, Node::Object(_)) => members(shape.resolved(), json, bytes).into_iter().collect(),
        _ => shown(&Shape::ANY, json, bytes),
    }
}

fn members<'a>(shape: &Shape, json: Json<'a>, bytes: Bytes) -> BTreeMap<&'a str, Value> {
    let mut keys = Keys::of(shape);
    while let Some(variant) = keys.union.and_then(|(by, variants)| Variant::of(by, variants, json))
    {
        keys.choose(variant);
    }
    let shape_of = |key| keys.field(key).map(|field| &field.shape).or(keys.rest);
    let shown = |(key, value)| Some((key, shown(shape_of(key)?, value, bytes)));
    json.given_members().filter_map(shown).collect()
}
