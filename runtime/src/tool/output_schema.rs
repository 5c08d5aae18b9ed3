//! Output schemas: what schemars derives for the serialize side, in the forms that clients read.

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::shape::schema::ANY;

const STANDARD_FORMATS: [&str; 11] = [
    "date",
    "date-time",
    "time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uri",
    "uri-reference",
    "uuid",
];

/// The schema of a type, unless it says nothing, as that of `serde_json::Value` does.
pub(super) fn of(derive: fn(&mut SchemaGenerator) -> Schema) -> Option<Value> {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut generator =
        settings.with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = derive(&mut generator);
    let keywords = schema.as_object_mut()?;
    let definitions = generator.take_definitions(false);
    if !definitions.is_empty() {
        keywords.insert("$defs".into(), definitions.into());
    }
    make_portable(&mut schema);
    Some(schema.to_value())
}

fn make_portable(schema: &mut Schema) {
    let keywords = schema.ensure_object();
    // A closed schema would turn a field that is added later into a failed call.
    keywords.remove("unevaluatedProperties");
    if keywords.get("additionalProperties").is_some_and(Value::is_boolean) {
        keywords.remove("additionalProperties");
    }
    keywords.retain(|keyword, _| !keyword.starts_with("x-") && keyword != "default");
    // Open variants may overlap.
    if let Some(options) = keywords.remove("oneOf") {
        keywords.insert("anyOf".into(), options);
    }
    if let Some(items) = keywords.remove("prefixItems") {
        keywords.insert("items".into(), json!({ "anyOf": items }));
    }
    merge_constants(keywords);
    replace_format(keywords);
    transform_subschemas(&mut make_portable, schema);

    let keywords = schema.ensure_object();
    let typing = ["type", "anyOf", "allOf", "$ref", "enum", "const", "not"];
    if !typing.iter().any(|keyword| keywords.contains_key(*keyword)) {
        keywords
            .extend(serde_json::from_str::<Map<_, _>>(&format!("{{{ANY}}}")).unwrap_or_default());
    }
    for (kind, keyword) in [("object", "properties"), ("array", "items")] {
        let named = |name: &Value| name == kind;
        let types = keywords.get("type").unwrap_or(&Value::Null);
        if named(types) || types.as_array().is_some_and(|types| types.iter().any(named)) {
            keywords.entry(keyword).or_insert(json!({}));
        }
    }
}

/// A documented unit enum comes as a union of constants, which some clients refuse.
fn merge_constants(keywords: &mut Map<String, Value>) {
    let Some(Value::Array(options)) = keywords.get("anyOf") else { return };
    let mut names = Vec::new();
    let mut docs =
        Vec::from_iter(keywords.get("description").and_then(Value::as_str).map(String::from));
    for option in options {
        match (&option["const"], &option["enum"]) {
            (name @ Value::String(_), _) => {
                docs.extend(option["description"].as_str().map(|doc| format!("{name}: {doc}")));
                names.push(name.clone());
            }
            (_, Value::Array(more)) if more.iter().all(Value::is_string) => {
                names.extend_from_slice(more);
            }
            _ => return,
        }
    }
    keywords.remove("anyOf");
    keywords.extend([("type".into(), "string".into()), ("enum".into(), names.into())]);
    if !docs.is_empty() {
        keywords.insert("description".into(), docs.join(" ").into());
    }
}

/// Strict validators throw on a format such as `uint32`, so it becomes bounds or goes.
fn replace_format(keywords: &mut Map<String, Value>) {
    let Some(Value::String(format)) = keywords.remove("format") else { return };
    let (min, max): (i64, i64) = match format.as_str() {
        "int32" => (i32::MIN.into(), i32::MAX.into()),
        "uint32" => (0, u32::MAX.into()),
        standard if STANDARD_FORMATS.contains(&standard) => {
            keywords.insert("format".into(), format.into());
            return;
        }
        _ => return,
    };
    keywords.entry("minimum").or_insert(min.into());
    keywords.entry("maximum").or_insert(max.into());
}
