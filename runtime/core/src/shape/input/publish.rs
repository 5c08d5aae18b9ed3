//! The one schema of all the arguments, and what is read back from it.

use serde_json::{Map, Value, json};

use super::{Argument, Input, Mixed};
use crate::json::{self, Json};
use crate::shape::schema::schema_string;
use crate::shape::supplied::{self, Definitions};
use crate::shape::tree::{Field, Kind, Presence};

impl Input {
    /// The schema. With `aliases`, it also lists the names that are accepted and never published.
    pub fn render(&self, aliases: bool) -> Result<String, String> {
        let declared = schema_string(self.declared, aliases)?;
        Ok(match &self.mixed {
            Some(mixed) => self.render_mixed(mixed, parsed(&declared).root(), aliases),
            None => declared,
        })
    }

    fn render_mixed(&self, mixed: &Mixed, declared: Json<'_>, aliases: bool) -> String {
        let value_of = |keyword| declared.get(keyword).map(|value| json!(value));
        let mut definitions: Definitions =
            value_of("$defs").and_then(|all| all.as_object().cloned()).unwrap_or_default();
        // A list, so that the properties stay in the order of their declaration.
        let mut properties = Vec::new();
        let mut required = Vec::new();
        let mut others = Map::new();
        let rest = value_of("additionalProperties").filter(|_| mixed.rest.is_some());
        others.insert("additionalProperties".into(), rest.unwrap_or(false.into()));

        let mut fields = mixed.fields.iter();
        for parameter in self.parameters() {
            if let Some(part) = mixed.flattened.iter().find(|part| part.is(parameter)) {
                let mut keywords =
                    supplied::publish_as_arguments(&part.schema, &part.keys, &mut definitions);
                if let Some(Value::Object(listed)) = keywords.remove("properties") {
                    properties
                        .extend(listed.iter().map(|(key, it)| format!("{}:{it}", json!(key))));
                }
                if let Some(Value::Array(keys)) = keywords.remove("required") {
                    required.extend(keys);
                }
                let is_alone = mixed.fields.is_empty() && mixed.flattened.len() == 1;
                // Beside other parameters, a rule on all keys would reach theirs too.
                keywords.retain(|keyword, _| match keyword.as_str() {
                    "additionalProperties" => part.takes_other_keys,
                    "description" | "dependentRequired" | "patternProperties" => true,
                    _ => is_alone,
                });
                others.extend(keywords);
                continue;
            }
            for field in fields.by_ref().take(parameter.key_count()) {
                let schema = match field.shape.kind {
                    Kind::Supplied(index) => {
                        named(&mixed.named[index], field, aliases, &mut definitions)
                    }
                    _ => text(declared.get("properties").and_then(|all| all.get(field.key))),
                };
                properties.push(format!("{}:{schema}", json!(field.key)));
                if matches!(field.presence, Presence::Required) {
                    required.push(field.key.into());
                }
            }
        }
        if !required.is_empty() {
            others.insert("required".into(), required.into());
        }
        if !definitions.is_empty() {
            others.insert("$defs".into(), definitions.into());
        }
        let others = Value::from(others).to_string();
        format!(r#"{{"type":"object","properties":{{{}}},{}"#, properties.join(","), &others[1..])
    }

    /// The top-level keys, in the order of their declaration.
    pub fn arguments(&self) -> Vec<Argument> {
        let schema = parsed(&self.schema);
        let required = schema.root().get("required").map(strings).unwrap_or_default();
        let argument = |(key, property): (&str, Json<'_>)| {
            // A value that can be cleared is the first variant of a union with null.
            let variant = property.get("anyOf").filter(|variants| variants.items().count() == 2);
            let value = variant.and_then(|variants| variants.items().next()).unwrap_or(property);
            Argument {
                key: key.into(),
                description: property.get("description").and_then(Json::as_str).map(Into::into),
                is_required: required.iter().any(|required| required == key),
                is_list: value.get("type").and_then(Json::as_str) == Some("array"),
                choices: value.get("enum").map(strings).unwrap_or_default(),
            }
        };
        schema.root().get("properties").iter().flat_map(|all| all.members()).map(argument).collect()
    }
}

fn named(
    schema: &supplied::Schema,
    field: &Field,
    aliases: bool,
    definitions: &mut Definitions,
) -> String {
    let doc: String = serde_json::from_str(&format!("\"{}\"", field.shape.doc)).unwrap_or_default();
    let optional = (!matches!(field.presence, Presence::Required)).then_some(field.shape.null);
    let mut published = supplied::publish(schema, &doc, optional, definitions);
    if aliases && !field.aliases.is_empty() {
        published["x-aliases"] = field.aliases.into();
    }
    published.to_string()
}

fn parsed(schema: &str) -> json::Tape<'_> {
    json::parse(schema.as_bytes(), usize::MAX).expect("it was rendered as JSON")
}

fn text(json: Option<Json<'_>>) -> String {
    serde_json::to_string(&json).expect("a tape holds only JSON")
}

fn strings(list: Json<'_>) -> Vec<String> {
    list.items().filter_map(Json::as_str).map(Into::into).collect()
}
