//! Reads a JSON Schema into rules. A keyword that would not be enforced is refused, and one that
//! JSON Schema does not define is an annotation, as the specification has it.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use toolcast_formats::{Format, Pattern};

use super::constants::merge_constants;
use super::number::{Limit, Number};
use super::rule::{Condition, Id, Origin, Property, Rule, Schema, Types, Union, Values};
use crate::json::Tape;
use crate::shape::bounds::Length;
use crate::shape::null::Null;

type Compiled<T = ()> = Result<T, String>;

const UNENFORCED: [&str; 5] =
    ["$dynamicRef", "$recursiveRef", "unevaluatedItems", "divisibleBy", "extends"];
const VERBATIM: [&str; 14] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    "minContains",
    "maxContains",
];

pub(super) fn compile(root: &Value, origin: Origin) -> Compiled<Schema> {
    let dialect = root["$schema"].as_str().unwrap_or_default();
    let mut compiler = Compiler {
        root,
        rules: Vec::new(),
        ids: HashMap::new(),
        is_old_draft: dialect.contains("/draft-0"),
    };
    compiler.rule(root)?;
    let mut schema = Schema { rules: compiler.rules, origin, tolerance: None };
    refuse_circles(&schema)?;
    schema.trace_secrets();
    for id in 0..schema.rules.len() {
        for index in 0..schema[id].unions.len() {
            schema.rules[id].unions[index].tag = tag(&schema, &schema[id].unions[index].variants);
        }
    }
    Ok(schema)
}

struct Compiler<'a> {
    root: &'a Value,
    rules: Vec<Rule>,
    /// By the subschema's address, so that each `$ref` to it finds the same rule.
    ids: HashMap<*const Value, Id>,
    /// Up to draft 7, the keywords beside a `$ref` mean nothing.
    is_old_draft: bool,
}

/// The keywords of one subschema.
#[derive(Clone, Copy)]
struct Keywords<'a>(&'a Map<String, Value>);

impl<'a> Keywords<'a> {
    /// The keyword's value as `read` gives it. One that `read` refuses is a mistake.
    fn read<T>(
        self,
        keyword: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Compiled<Option<T>> {
        let Some(value) = self.0.get(keyword) else { return Ok(None) };
        read(value).map(Some).ok_or_else(|| format!("`{keyword}` cannot be {value}"))
    }

    fn length(self, min: &str, max: &str) -> Compiled<Length> {
        let count = |value: &Value| Tape::of(value).root().as_integer()?.try_into().ok();
        let min = self.read(min, count)?.unwrap_or(0);
        Ok(Length { min, max: self.read(max, count)?.unwrap_or(usize::MAX) })
    }

    /// The tighter of the two keywords. In draft 4 the second is a flag on the first.
    fn limit(self, inclusive: &str, exclusive: &str, beyond: Ordering) -> Compiled<Option<Limit>> {
        let number = self.read(inclusive, Number::of_value)?;
        if let Some(&Value::Bool(exclusive)) = self.0.get(exclusive) {
            return Ok(number.map(|number| Limit { number, exclusive }));
        }
        let inclusive = number.map(|number| Limit { number, exclusive: false });
        let exclusive = self.read(exclusive, Number::of_value)?;
        let exclusive = exclusive.map(|number| Limit { number, exclusive: true });
        let is_tighter = |limit: &Limit| inclusive.is_none_or(|it| it.allows(limit.number, beyond));
        Ok(exclusive.filter(is_tighter).or(inclusive))
    }
}

impl<'a> Compiler<'a> {
    fn rule(&mut self, schema: &'a Value) -> Compiled<Id> {
        let id = self.rules.len();
        if let Some(known) = self.ids.get(&std::ptr::from_ref(schema)) {
            return Ok(*known);
        }
        self.ids.insert(schema, id);
        self.rules.push(Rule::default());
        self.rules[id] = match schema {
            Value::Bool(true) => Rule::default(),
            Value::Bool(false) => Rule { types: Types::NONE, ..Rule::default() },
            Value::Object(keywords) => self.keywords(Keywords(keywords), id)?,
            other => return Err(format!("{other} is not a schema")),
        };
        Ok(id)
    }

    fn keywords(&mut self, keywords: Keywords<'a>, id: Id) -> Compiled<Rule> {
        if let Some(keyword) = UNENFORCED.iter().find(|keyword| keywords.0.contains_key(**keyword))
        {
            return Err(format!("the keyword `{keyword}` would be published but not enforced"));
        }
        let base = keywords.0.get("$id").and_then(Value::as_str);
        if id != Schema::ROOT && base.is_some_and(|base| !base.starts_with('#')) {
            return Err("an `$id` inside a schema changes what its references mean".into());
        }
        let mut rule = Rule::default();
        let description = keywords.0.get("description").and_then(Value::as_str);
        rule.sentences.extend(description.filter(|text| !text.is_empty()).map(Into::into));
        rule.is_secret = keywords.0.get("writeOnly") == Some(&Value::Bool(true))
            || keywords.0.get("format").is_some_and(|format| format == "password");
        rule.is_described = !rule.sentences.is_empty();
        let default = keywords.0.get("default").filter(|default| !default.is_null());
        rule.default = default.map(|default| (default.clone(), Tape::of(default)));
        if let Some(reference) = keywords.read("$ref", Value::as_str)? {
            rule.all_of.push(self.reference(reference)?);
            if self.is_old_draft {
                return Ok(rule);
            }
        }
        scalar_keywords(keywords, &mut rule)?;
        self.array_keywords(keywords, &mut rule)?;
        self.object_keywords(keywords, &mut rule)?;
        self.combinators(keywords, &mut rule)?;
        if let Some(values) = &rule.values {
            let type_of = |value| Types::of(Tape::of(value).root());
            rule.types =
                rule.types.and(values.listed.iter().map(type_of).fold(Types::NONE, Types::or));
        }
        let verbatim =
            keywords.0.iter().filter(|(keyword, _)| VERBATIM.contains(&keyword.as_str()));
        rule.verbatim.extend(verbatim.map(|(keyword, value)| (keyword.clone(), value.clone())));
        for (inclusive, exclusive) in
            [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")]
        {
            if let Some(&Value::Bool(is_exclusive)) = rule.verbatim.get(exclusive) {
                rule.verbatim.remove(exclusive);
                if is_exclusive && let Some(limit) = rule.verbatim.remove(inclusive) {
                    rule.verbatim.insert(exclusive.into(), limit);
                }
            }
        }
        Ok(rule)
    }

    fn reference(&mut self, reference: &str) -> Compiled<Id> {
        let pointer = reference.strip_prefix('#').map(percent_decode_str);
        let target = pointer.and_then(|pointer| self.root.pointer(&pointer.decode_utf8().ok()?));
        self.rule(target.ok_or_else(|| format!("`$ref` to `{reference}` cannot be followed"))?)
    }

    fn subschema(&mut self, keywords: Keywords<'a>, keyword: &str) -> Compiled<Option<Id>> {
        keywords.0.get(keyword).map(|schema| self.rule(schema)).transpose()
    }

    fn subschemas(&mut self, keywords: Keywords<'a>, keyword: &str) -> Compiled<Vec<Id>> {
        let schemas = keywords.read(keyword, Value::as_array)?.into_iter().flatten();
        schemas.map(|schema| self.rule(schema)).collect()
    }

    fn array_keywords(&mut self, keywords: Keywords<'a>, rule: &mut Rule) -> Compiled {
        // Before 2020-12, a tuple's items were a list under `items`.
        let is_old_tuple = keywords.0.get("items").is_some_and(Value::is_array);
        let (prefix, rest) =
            if is_old_tuple { ("items", "additionalItems") } else { ("prefixItems", "items") };
        rule.prefix_items = self.subschemas(keywords, prefix)?;
        rule.items = self.subschema(keywords, rest)?;
        rule.item_count = keywords.length("minItems", "maxItems")?;
        rule.unique_items = keywords.read("uniqueItems", Value::as_bool)?.unwrap_or(false);
        if let Some(wanted) = self.subschema(keywords, "contains")? {
            let mut count = keywords.length("minContains", "maxContains")?;
            if !keywords.0.contains_key("minContains") {
                count.min = 1;
            }
            rule.contains = Some((wanted, count));
        }
        Ok(())
    }

    fn object_keywords(&mut self, keywords: Keywords<'a>, rule: &mut Rule) -> Compiled {
        let entries = |keyword| keywords.read(keyword, Value::as_object).map(Option::into_iter);
        for (key, schema) in entries("properties")?.flatten() {
            let id = self.rule(schema).map_err(|why| format!("in `{key}`, {why}"))?;
            rule.properties.insert(key.clone(), Property { rule: id, null: Null::Kept });
        }
        if keywords.0.contains_key("properties") {
            rule.verbatim.insert("properties".into(), Map::new().into());
        }
        // Hosts need `properties` on every object, so a free-form one often has an empty list.
        rule.closed = !rule.properties.is_empty();
        for (source, schema) in entries("patternProperties")?.flatten() {
            rule.pattern_properties.push((
                source.clone(),
                Pattern::new(source)?,
                self.rule(schema)?,
            ));
        }
        rule.additional_properties = self.subschema(keywords, "additionalProperties")?;
        rule.unevaluated_properties = self.subschema(keywords, "unevaluatedProperties")?;
        rule.property_names = self.subschema(keywords, "propertyNames")?;
        rule.key_count = keywords.length("minProperties", "maxProperties")?;
        rule.required = keywords.read("required", names)?.unwrap_or_default();
        for keyword in ["dependentRequired", "dependentSchemas", "dependencies"] {
            for (key, dependent) in entries(keyword)?.flatten() {
                match names(dependent) {
                    Some(needed) => drop(rule.dependent_required.insert(key.clone(), needed)),
                    None => drop(rule.dependent_schemas.insert(key.clone(), self.rule(dependent)?)),
                }
            }
        }
        Ok(())
    }

    fn combinators(&mut self, keywords: Keywords<'a>, rule: &mut Rule) -> Compiled {
        rule.all_of.extend(self.subschemas(keywords, "allOf")?);
        for keyword in ["anyOf", "oneOf"] {
            let Some(variants) = keywords.read(keyword, Value::as_array)? else { continue };
            if let Some((names, docs)) = merge_constants(variants).filter(|_| rule.values.is_none())
            {
                rule.values = Some(Values::new(names));
                rule.sentences.extend(docs);
            } else {
                let variants = self.subschemas(keywords, keyword)?;
                rule.unions.push(Union { variants, exclusive: keyword == "oneOf", tag: None });
            }
        }
        rule.not = self.subschema(keywords, "not")?;
        if let Some(test) = self.subschema(keywords, "if")? {
            let then = self.subschema(keywords, "then")?;
            rule.condition =
                Some(Condition { test, then, otherwise: self.subschema(keywords, "else")? });
        }
        Ok(())
    }
}

fn scalar_keywords(keywords: Keywords<'_>, rule: &mut Rule) -> Compiled {
    let types = |value: &Value| {
        let names = names(value).or_else(|| Some(vec![value.as_str()?.into()]))?;
        names.iter().try_fold(Types::NONE, |types, name| Some(types.or(Types::named(name)?)))
    };
    rule.types = keywords.read("type", types)?.unwrap_or_default();
    // OpenAPI's way to allow null.
    if keywords.0.get("nullable") == Some(&Value::Bool(true)) {
        rule.types = rule.types.or(Types::NULL);
    }
    let listed = keywords.read("enum", Value::as_array)?.cloned().map(Values::new);
    rule.values = match keywords.0.get("const") {
        Some(only) if listed.as_ref().is_none_or(|it| it.contains(Tape::of(only).root())) => {
            Some(Values::new(vec![only.clone()]))
        }
        Some(_) => Some(Values::new(Vec::new())),
        None => listed,
    };
    rule.min = keywords.limit("minimum", "exclusiveMinimum", Ordering::Less)?;
    rule.max = keywords.limit("maximum", "exclusiveMaximum", Ordering::Greater)?;
    let is_positive = |step: &Number| step.compare(Number::Whole(0)).is_gt();
    rule.multiple_of =
        keywords.read("multipleOf", |step| Number::of_value(step).filter(is_positive))?;
    rule.characters = keywords.length("minLength", "maxLength")?;
    if let Some(source) = keywords.read("pattern", Value::as_str)? {
        rule.pattern = Some((source.into(), Pattern::new(source)?));
    }
    if let Some(name) = keywords.read("format", Value::as_str)? {
        rule.format = Format::named(name);
        rule.capacity = capacity(name);
        let is_enforced = rule.format.is_some() || rule.capacity.is_some();
        if !is_enforced && !matches!(name, "double" | "partial-time" | "partial-date-time") {
            rule.sentences.push(format!("Format: {name}."));
        }
    }
    Ok(())
}

/// schemars and OpenAPI name a number's type in `format`, which becomes that type's limits here.
fn capacity(format: &str) -> Option<(i128, i128)> {
    Some(match format {
        "int8" => (i8::MIN.into(), i8::MAX.into()),
        "int16" => (i16::MIN.into(), i16::MAX.into()),
        "int32" => (i32::MIN.into(), i32::MAX.into()),
        "int64" | "int" => (i64::MIN.into(), i64::MAX.into()),
        "int128" => (i64::MIN.into(), u64::MAX.into()),
        "uint8" => (0, u8::MAX.into()),
        "uint16" => (0, u16::MAX.into()),
        "uint32" => (0, u32::MAX.into()),
        "uint64" | "uint128" | "uint" => (0, u64::MAX.into()),
        // serde would read more as infinity.
        "float" => (i128::MIN, i128::MAX),
        _ => return None,
    })
}

fn names(value: &Value) -> Option<Vec<String>> {
    value.as_array()?.iter().map(|name| name.as_str().map(Into::into)).collect()
}

/// A rule that applies to the same value again would never be done with it.
fn refuse_circles(schema: &Schema) -> Compiled {
    fn leads_back(schema: &Schema, id: Id, finished: &mut HashMap<Id, bool>) -> bool {
        if let Some(is_finished) = finished.get(&id) {
            return !is_finished;
        }
        finished.insert(id, false);
        let mut next = schema[id].in_place().chain(schema[id].not);
        let found = next.any(|id| leads_back(schema, id, finished));
        finished.insert(id, true);
        found
    }
    let mut finished = HashMap::new();
    if (0..schema.rules.len()).any(|id| leads_back(schema, id, &mut finished)) {
        return Err("this schema can be just itself again, which no reader gets out of; put the recursion under a key or in a list".into());
    }
    Ok(())
}

fn tag(schema: &Schema, variants: &[Id]) -> Option<(String, Vec<String>)> {
    let constants = |variant: &Id| -> BTreeMap<&String, &str> {
        let parts = schema.parts(*variant);
        let is_required = |key| parts.iter().any(|part| part.required.contains(key));
        let properties = parts.iter().flat_map(|part| &part.properties);
        let constants =
            properties.filter(|(key, _)| is_required(key)).filter_map(|(key, property)| {
                let [only] = &schema[property.rule].values.as_ref()?.listed[..] else {
                    return None;
                };
                Some((key, only.as_str()?))
            });
        constants.collect()
    };
    if variants.iter().any(|id| schema.types(*id) != Types::OBJECT) {
        return None;
    }
    let constants: Vec<_> = variants.iter().map(constants).collect();
    constants.first()?.keys().find_map(|key| {
        let mut names: Vec<String> = Vec::new();
        for variant in &constants {
            let name = variant.get(key).filter(|name| names.iter().all(|known| known != **name))?;
            names.push((*name).into());
        }
        Some(((*key).clone(), names))
    })
}
