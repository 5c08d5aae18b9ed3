//! The last steps, on a published schema as JSON.

use serde_json::{Map, Value, json};

use crate::shape::schema::any_value;

pub(super) type Keywords = Map<String, Value>;

/// The keywords whose subschemas apply to the same value, and to the values inside it.
const IN_PLACE: [&str; 8] =
    ["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"];
const INSIDE: [&str; 4] = ["properties", "patternProperties", "additionalProperties", "items"];
const OTHERS: [&str; 4] = ["prefixItems", "contains", "propertyNames", "unevaluatedProperties"];

fn subschemas<'k>(keywords: &'k mut Keywords, under: &[&str]) -> Vec<&'k mut Keywords> {
    let mut found = Vec::new();
    for (keyword, value) in keywords.iter_mut().filter(|(key, _)| under.contains(&key.as_str())) {
        let is_map =
            matches!(keyword.as_str(), "properties" | "patternProperties" | "dependentSchemas");
        match value {
            Value::Array(schemas) => {
                found.extend(schemas.iter_mut().filter_map(Value::as_object_mut));
            }
            Value::Object(schemas) => {
                if is_map {
                    found.extend(schemas.values_mut().filter_map(Value::as_object_mut));
                } else {
                    found.push(schemas);
                }
            }
            _ => {}
        }
    }
    found
}

fn mentions(keywords: &Keywords, under: &[&str], keyword: &str) -> bool {
    let quoted = format!("\"{keyword}\":");
    under
        .iter()
        .filter_map(|key| keywords.get(*key))
        .any(|value| value.to_string().contains(&quoted))
}

/// Says that unknown keys are refused, wherever one schema alone names an object's keys.
pub(super) fn close(root: &mut Keywords, mut definitions: Vec<&mut Keywords>) {
    let mut closed: Vec<Keywords> = definitions.iter().map(|open| (**open).clone()).collect();
    // A definition that is used beside other keywords shares its object with them.
    if close_alone(root) & closed.iter_mut().all(close_alone) {
        definitions.iter_mut().zip(closed).for_each(|(open, closed)| **open = closed);
    }
}

/// False if a reference was left where its object is shared.
fn close_alone(keywords: &mut Keywords) -> bool {
    let has = |keyword: &&&str| keywords.contains_key(**keyword);
    let in_place: Vec<_> = IN_PLACE.iter().filter(has).copied().collect();
    let names_keys = ["required", "dependentRequired"].iter().chain(&INSIDE).any(|key| has(&key));
    let is_shared = ["properties", "required", "items", "$ref"]
        .iter()
        .any(|key| mentions(keywords, &in_place, key));
    let is_union = matches!(in_place[..], ["anyOf" | "oneOf"]) && !names_keys;
    let alone: &[&str] = match () {
        () if is_union => &in_place,
        () if is_shared && !only_requires_own_keys(keywords, &in_place) => &[],
        () if keywords.contains_key("patternProperties") => &[],
        () => &INSIDE,
    };
    let shared: Vec<_> = [&IN_PLACE[..], &INSIDE, &OTHERS]
        .concat()
        .into_iter()
        .filter(|key| !alone.contains(key))
        .collect();
    let mut is_sound = !mentions(keywords, &shared, "$ref");
    for inner in subschemas(keywords, alone) {
        is_sound &= close_alone(inner);
    }
    let lists_properties = keywords.get("properties").is_some_and(|listed| *listed != json!({}));
    if alone == INSIDE
        && lists_properties
        && !keywords.contains_key("unevaluatedProperties")
        && names_only_listed(keywords, keywords)
    {
        keywords.entry("additionalProperties").or_insert(false.into());
    }
    is_sound
}

/// Whether the subschemas in place only say which of the listed keys are required.
fn only_requires_own_keys(keywords: &Keywords, in_place: &[&str]) -> bool {
    let is_simple = |variant: &Value| {
        variant.as_object().is_some_and(|variant| {
            variant.keys().all(|keyword| keyword == "required")
                && names_only_listed(variant, keywords)
        })
    };
    in_place
        .iter()
        .all(|keyword| keywords[*keyword].as_array().is_some_and(|all| all.iter().all(is_simple)))
}

/// Whether each key that `naming` requires is among the properties of `listing`.
fn names_only_listed(naming: &Keywords, listing: &Keywords) -> bool {
    let is_listed =
        |key: &str| listing.get("properties").is_some_and(|listed| listed.get(key).is_some());
    let dependent =
        naming.get("dependentRequired").and_then(Value::as_object).into_iter().flatten();
    let lists = naming.get("required").into_iter().chain(dependent.clone().map(|(_, keys)| keys));
    let required = lists.filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    !naming.contains_key("dependentSchemas")
        && required.chain(dependent.map(|(key, _)| key.as_str())).all(is_listed)
}

/// Adds what hosts need and JSON Schema takes for granted: a type for each value that stands by
/// itself, `properties` on an object and `items` on an array.
pub(super) fn spell_out(keywords: &mut Keywords, stands_alone: bool) {
    for inner in subschemas(keywords, &INSIDE) {
        spell_out(inner, true);
    }
    for inner in subschemas(keywords, &[&IN_PLACE[..], &OTHERS].concat()) {
        spell_out(inner, false);
    }
    let is_typed =
        ["type", "$ref", "anyOf", "oneOf", "allOf"].iter().any(|key| keywords.contains_key(*key));
    if stands_alone && !is_typed {
        for (keyword, value) in any_value() {
            keywords.entry(keyword).or_insert(value);
        }
    }
    let types = keywords.get("type").map(Value::to_string).unwrap_or_default();
    if types.contains("object") {
        keywords.entry("properties").or_insert(json!({}));
    }
    if types.contains("array") {
        keywords.entry("items").or_insert_with(anything);
    }
}

/// The schema that takes any value.
pub(super) fn anything() -> Value {
    any_value().into()
}
