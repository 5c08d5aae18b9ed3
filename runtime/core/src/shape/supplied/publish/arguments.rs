//! A supplied schema as a tool's own arguments, which hosts need to be one plain object.

use serde_json::{Value, json};

use super::closing::{Keywords, anything};
use super::{Definitions, Publisher, describe};
use crate::shape::supplied::constants::merge_constants;
use crate::shape::supplied::rule::Schema;

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// The object's keywords, with every one of `keys` among its properties. Hosts refuse a combinator
/// at the root, so its keys are listed here and its alternatives said in words.
pub(in crate::shape) fn publish_as_arguments(
    schema: &Schema,
    keys: &[String],
    definitions: &mut Definitions,
) -> Keywords {
    let mut publisher = Publisher::new(schema, definitions);
    let root = publisher.rule(Schema::ROOT, None);
    let mut root = publisher.finish(root);
    let whole = Value::from(root.clone());
    let properties =
        keys.iter().map(|key| (key.clone(), property(&whole, key).unwrap_or_else(anything)));
    root.insert("properties".into(), properties.collect());
    root.insert("required".into(), required(&whole).into());
    for keyword in COMBINATORS.into_iter().chain(["type", "description", "enum", "not"]) {
        root.remove(keyword);
    }
    describe(&mut root, alternatives(&whole));
    if schema.takes_other_keys() {
        let others = root.entry("additionalProperties").or_insert_with(anything);
        if *others == false && !whole["patternProperties"].is_object() {
            *others = anything();
        }
    }
    root.remove("unevaluatedProperties");
    root
}

fn parts<'v>(schema: &'v Value, keyword: &str) -> &'v [Value] {
    schema[keyword].as_array().map_or(&[], Vec::as_slice)
}

/// What the schema and its combinators allow for a key.
fn property(schema: &Value, key: &str) -> Option<Value> {
    let own = schema["properties"].get(key).cloned();
    own.or_else(|| parts(schema, "allOf").iter().find_map(|part| property(part, key))).or_else(
        || {
            let variants = parts(schema, "anyOf").iter().chain(parts(schema, "oneOf"));
            let mut forms: Vec<Value> = Vec::new();
            for form in variants.filter_map(|variant| property(variant, key)) {
                if !forms.contains(&form) {
                    forms.push(form);
                }
            }
            match merge_constants(&forms) {
                _ if forms.len() < 2 => forms.pop(),
                Some((names, _)) => Some(json!({ "type": "string", "enum": names })),
                None => Some(json!({ "anyOf": forms })),
            }
        },
    )
}

/// The keys that every valid value has.
fn required(schema: &Value) -> Vec<Value> {
    let mut keys = parts(schema, "required").to_vec();
    keys.extend(parts(schema, "allOf").iter().flat_map(required));
    for union in ["anyOf", "oneOf"] {
        let shared = parts(schema, union).iter().map(required).reduce(|mut shared, own| {
            shared.retain(|key| own.contains(key));
            shared
        });
        keys.extend(shared.unwrap_or_default());
    }
    keys.sort_by_key(Value::to_string);
    keys.dedup();
    keys
}

/// A sentence for each union, such as `Send one of these: kind = "circle", radius; kind = "dot".`
fn alternatives(schema: &Value) -> Vec<String> {
    let of_variant = |variant: &Value| {
        let keys = required(variant);
        let keys = keys.iter().filter_map(Value::as_str).map(|key| {
            match property(variant, key).as_ref().map(|form| parts(form, "enum")) {
                Some([only]) => format!("{key} = {only}"),
                _ => key.to_owned(),
            }
        });
        Some(keys.collect::<Vec<_>>().join(", ")).filter(|keys| !keys.is_empty())
    };
    let of_union = |keyword| {
        let variants: Option<Vec<_>> = parts(schema, keyword).iter().map(of_variant).collect();
        let variants = variants.filter(|variants| variants.len() > 1)?;
        Some(format!("Send one of these sets of keys: {}.", variants.join("; ")))
    };
    let within = parts(schema, "allOf").iter().flat_map(alternatives);
    ["anyOf", "oneOf"].into_iter().filter_map(of_union).chain(within).collect()
}
