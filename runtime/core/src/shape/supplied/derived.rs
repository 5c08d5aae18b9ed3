//! The schema of a type that derives `schemars::JsonSchema`.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::compile::compile;
use super::normalise::check_defaults;
use super::rule::{Id, Origin, Schema, Types};
use crate::shape::null::Null;
use crate::shape::probe::{self, Step};
use crate::shape::tree::{Bridge, Kind, Shape, Tolerance};

pub(crate) const fn bridged<T: JsonSchema + DeserializeOwned>(tolerant: bool) -> Shape {
    let schema = || {
        let generator = SchemaSettings::draft2020_12().for_deserialize().into_generator();
        generator.into_root_schema_for::<T>().to_value()
    };
    let tolerance =
        Tolerance { names_at: probe::names_at::<T>, takes: |json| T::deserialize(json).is_ok() };
    Shape::of(Kind::Bridged(Bridge {
        schema,
        null: probe::null_of::<T>,
        null_at: probe::null_at::<T>,
        tolerance: if tolerant { Some(tolerance) } else { None },
    }))
}

impl Schema {
    pub(crate) fn derived(bridge: Bridge) -> Result<Self, String> {
        let mut schema = (bridge.schema)();
        drop_changing_defaults(&mut schema, &(bridge.schema)());
        let mut schema = compile(&schema, Origin::Schemars)?;
        check_defaults(&mut schema)?;
        let mut visits = vec![0; schema.rules.len()];
        ask_type(&mut schema, Self::ROOT, &mut Vec::new(), &mut visits, bridge);
        schema.tolerance = bridge.tolerance;
        Ok(schema)
    }
}

/// A default such as a new id or the time is made afresh for each call, so it is not published.
fn drop_changing_defaults(schema: &mut Value, again: &Value) {
    match schema {
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                drop_changing_defaults(item, &again[index]);
            }
        }
        Value::Object(members) => {
            let format = members.get("format").and_then(Value::as_str).unwrap_or_default();
            let is_moment = format.contains("date") || format.contains("time");
            for (key, member) in members.iter_mut().filter(|(key, _)| *key != "default") {
                drop_changing_defaults(member, &again[key]);
            }
            // Under `properties`, the key is a field's name, and its value a schema.
            let changes =
                members.get("default").is_some_and(|default| *default != again["default"]);
            if is_moment || changes {
                members.remove("default");
            }
        }
        _ => {}
    }
}

/// schemars gives `Option<T>` and `Option<Option<T>>` the same schema, and leaves out
/// aliases, so the type is asked.
fn ask_type(
    schema: &mut Schema,
    id: Id,
    path: &mut Vec<Step>,
    visits: &mut [usize],
    bridge: Bridge,
) {
    // A type that is used in several places may be out of the probe's reach in some of them.
    const MOST_VISITS: usize = 32;
    const MOST_STEPS: usize = 12;
    if visits[id] == MOST_VISITS || (visits[id] > 0 && path.len() > MOST_STEPS) {
        return;
    }
    visits[id] += 1;
    let is_first_visit = visits[id] == 1;
    for names in bridge.tolerance.iter().flat_map(|tolerance| (tolerance.names_at)(path)) {
        let rule = &mut schema.rules[id];
        let is_listed =
            |name: &&str| rule.values.iter().any(|values| values.listed.contains(&(*name).into()));
        let published =
            names.iter().find(|name| rule.properties.contains_key(**name) || is_listed(name));
        let Some(published) = published else { continue };
        let aliases = names.iter().filter(|name| *name != published);
        rule.aliases.extend(aliases.map(|alias| (*alias, *published)));
    }
    let rule = &schema[id];
    let keyed =
        rule.properties.iter().map(|(key, property)| (Step::Key(key.clone()), property.rule));
    let values = rule.additional_properties.map(|id| (Step::Key(String::new()), id));
    let inner: Vec<_> = keyed.chain(values).chain(rule.items.map(|id| (Step::Item, id))).collect();
    for id in rule.in_place().collect::<Vec<_>>() {
        ask_type(schema, id, path, visits, bridge);
    }
    for (step, inner) in inner {
        path.push(step);
        let takes_null = schema.types(inner).overlaps(Types::NULL);
        if let Some(Step::Key(key)) = path.last()
            && let Some(property) = schema.rules[id].properties.get_mut(key)
            && (is_first_visit || property.null == Null::Absent)
        {
            property.null = match takes_null.then(|| (bridge.null_at)(path)) {
                // A tolerant type's `deserialize_with` is there for other spellings, and not for null.
                Some(Null::Kept) if bridge.tolerance.is_some() => Null::Absent,
                null => null.unwrap_or(Null::Absent),
            };
        }
        ask_type(schema, inner, path, visits, bridge);
        path.pop();
    }
}
