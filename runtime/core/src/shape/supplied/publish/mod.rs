//! Writes rules out in the forms that hosts read: references inlined, objects closed, limits
//! said again in words. What is published may allow more than the rules do, and never less.

use serde_json::{Map, Value, json};

use self::closing::Keywords;
use super::rule::{Id, Origin, Rule, Schema, Types, Union};
use super::wording::{expectation, has_limits, own_expectation};
use crate::shape::bounds::SAFE_INTEGER;
use crate::shape::null::Null;
use crate::shape::schema::NULL_CLEARS;

pub(super) mod arguments;
mod closing;

/// The `$defs` of one tool's schema.
pub(in crate::shape) type Definitions = Map<String, Value>;

/// Inlining can multiply a schema's size. Beyond this many subschemas, references stay.
const MOST_INLINED: usize = 20_000;

/// The schema of a named parameter, which is `optional` if it may be left out.
pub(in crate::shape) fn publish(
    schema: &Schema,
    doc: &str,
    optional: Option<Null>,
    definitions: &mut Definitions,
) -> Value {
    let mut publisher = Publisher::new(schema, definitions);
    let mut keywords = publisher.rule(Schema::ROOT, optional);
    if !doc.is_empty() {
        let sentences = publisher.sentences(Schema::ROOT, optional);
        let skipped = usize::from(schema[Schema::ROOT].is_described);
        let sentences = [doc.to_owned()].into_iter().chain(sentences.into_iter().skip(skipped));
        describe(&mut keywords, sentences);
    }
    publisher.finish(keywords).into()
}

struct Publisher<'p> {
    schema: &'p Schema,
    definitions: &'p mut Definitions,
    /// The rules that are being written, to which those inside them can only refer.
    open: Vec<Id>,
    referred_to: Vec<(Id, String)>,
    written: usize,
}

impl<'p> Publisher<'p> {
    fn new(schema: &'p Schema, definitions: &'p mut Definitions) -> Self {
        Self { schema, definitions, open: Vec::new(), referred_to: Vec::new(), written: 0 }
    }

    /// Adds the definitions that `root` refers to, and gives all of it its final form.
    fn finish(mut self, mut root: Keywords) -> Keywords {
        let mut defined = Vec::new();
        while let Some((id, name)) = self.referred_to.get(defined.len()).cloned() {
            defined.push((name, self.rule(id, None)));
        }
        closing::close(&mut root, defined.iter_mut().map(|(_, keywords)| keywords).collect());
        for (name, mut keywords) in defined {
            closing::spell_out(&mut keywords, true);
            self.definitions.insert(name, keywords.into());
        }
        closing::spell_out(&mut root, true);
        root
    }

    fn reserve_name(&mut self, id: Id) -> String {
        let mut name = String::from("Item");
        let mut number = 1;
        while self.definitions.contains_key(&name) {
            number += 1;
            name = format!("Item-{number}");
        }
        self.definitions.insert(name.clone(), Value::Null);
        self.referred_to.push((id, name.clone()));
        name
    }

    fn reference(&mut self, id: Id) -> Keywords {
        let known = self.referred_to.iter().find(|(known, _)| *known == id);
        let name = match known {
            Some((_, name)) => name.clone(),
            None => self.reserve_name(id),
        };
        Keywords::from_iter([("$ref".into(), format!("#/$defs/{name}").into())])
    }

    fn subschema(&mut self, id: Id) -> Value {
        self.rule(id, None).into()
    }

    /// One rule. `optional` is what null means, for a key that may be left out.
    fn rule(&mut self, id: Id, optional: Option<Null>) -> Keywords {
        let schema = self.schema;
        let rule = &schema[id];
        if rule.types == Types::NONE {
            return Keywords::from_iter([("not".into(), json!({}))]);
        }
        self.written += 1;
        self.open.push(id);
        let mut keywords = rule.verbatim.clone();
        scalar_keywords(rule, &mut keywords);
        self.array_keywords(rule, &mut keywords);
        self.object_keywords(rule, &mut keywords);
        self.combinators(rule, &mut keywords);
        self.open.pop();
        if optional == Some(Null::Absent) {
            remove_null(&mut keywords);
        } else {
            spell_null(&mut keywords);
        }
        if keywords.contains_key("$ref") {
            describe(&mut keywords, rule.sentences.iter().cloned());
        } else {
            describe(&mut keywords, self.sentences(id, optional));
        }
        if let Some((default, _)) = rule.default.as_ref().filter(|_| optional.is_some()) {
            keywords.insert("default".into(), default.clone());
        }
        keywords
    }

    /// The description, and again the limits and the default, which some hosts strip.
    fn sentences(&self, id: Id, optional: Option<Null>) -> Vec<String> {
        let schema = self.schema;
        let mut sentences: Vec<String> = Vec::new();
        let mut is_described = false;
        for rule in self.merged(id) {
            // The description of a field stands in for that of its type.
            let skipped = usize::from(is_described && rule.is_described);
            sentences.extend(rule.sentences.iter().skip(skipped).cloned());
            is_described |= rule.is_described;
            if has_limits(rule) && rule.values.is_none() {
                let ends_in_pattern = rule.pattern.is_some() && !rule.types.overlaps(Types::NUMBER);
                let stop = if ends_in_pattern { "" } else { "." };
                sentences.push(format!("Must be {}{stop}", own_expectation(rule)));
            }
            if !rule.prefix_items.is_empty() {
                let each: Vec<_> =
                    rule.prefix_items.iter().map(|id| expectation(schema, *id)).collect();
                sentences.push(format!("Its items are, in order: {}.", each.join("; ")));
            }
        }
        if optional == Some(Null::Nested) {
            sentences.push(NULL_CLEARS.into());
        }
        if let Some((default, _)) = schema[id].default.as_ref().filter(|_| optional.is_some()) {
            sentences.push(format!("Default: {default}."));
        }
        sentences
    }

    /// A rule, and those that are published as part of it: its `allOf`, and what it makes nullable.
    fn merged(&self, id: Id) -> Vec<&'p Rule> {
        let schema = self.schema;
        let mut rules = schema.parts(id);
        if let [Union { variants, .. }] = &schema[id].unions[..]
            && let [one, other] = variants[..]
            && schema[other].types == Types::NULL
        {
            rules.extend(schema.parts(one));
        }
        rules
    }

    fn array_keywords(&mut self, rule: &Rule, keywords: &mut Keywords) {
        let schema = self.schema;
        let ends_early = rule.items.is_some_and(|rest| schema[rest].types == Types::NONE);
        if ends_early {
            let most = rule.item_count.max.min(rule.prefix_items.len());
            keywords.insert("maxItems".into(), most.into());
        }
        // No keyword for a tuple means the same in every draft, so its order is said in words.
        let has_rest = !ends_early && rule.item_count.max > rule.prefix_items.len();
        if !rule.prefix_items.is_empty() && self.has_negation() {
            let prefix: Vec<_> = rule.prefix_items.iter().map(|id| self.subschema(*id)).collect();
            keywords.insert("prefixItems".into(), prefix.into());
            keywords.extend(rule.items.map(|rest| ("items".into(), self.subschema(rest))));
        } else if rule.items.is_some() || !has_rest {
            let ids = rule.prefix_items.iter().copied().chain(rule.items.filter(|_| has_rest));
            let mut items: Vec<_> = ids.map(|id| self.subschema(id)).collect();
            items.dedup();
            match items.len() {
                0 => {}
                1 => keywords.extend([("items".into(), items.remove(0))]),
                _ => keywords.extend([("items".into(), json!({ "anyOf": items }))]),
            }
        }
        if rule.unique_items {
            keywords.insert("uniqueItems".into(), true.into());
        }
        if let Some((wanted, _)) = rule.contains {
            keywords.insert("contains".into(), self.subschema(wanted));
        }
    }

    fn object_keywords(&mut self, rule: &Rule, keywords: &mut Keywords) {
        let schema = self.schema;
        for (key, property) in &rule.properties {
            let optional = (!rule.required.contains(key)).then_some(property.null);
            keywords["properties"][key] = self.rule(property.rule, optional).into();
        }
        for (source, _, id) in &rule.pattern_properties {
            keywords.entry("patternProperties").or_insert(json!({}))[source] = self.subschema(*id);
        }
        for (key, id) in &rule.dependent_schemas {
            keywords.entry("dependentSchemas").or_insert(json!({}))[key] = self.subschema(*id);
        }
        for (keyword, rest) in [
            ("additionalProperties", rule.additional_properties),
            ("unevaluatedProperties", rule.unevaluated_properties),
        ] {
            match rest {
                Some(id) if schema[id].types == Types::NONE => {
                    keywords.insert(keyword.into(), false.into())
                }
                Some(id) => {
                    let rest = self.subschema(id);
                    let is_any = rest == json!({}) && !rule.properties.is_empty();
                    keywords.insert(keyword.into(), if is_any { true.into() } else { rest })
                }
                None => None,
            };
        }
        if let Some(names) = rule.property_names.map(|id| self.subschema(id))
            && names != json!({ "type": "string" })
        {
            keywords.insert("propertyNames".into(), names);
        }
        if !rule.required.is_empty() {
            let mut required = rule.required.clone();
            required.sort_unstable();
            keywords.insert("required".into(), required.into());
        }
        if !rule.dependent_required.is_empty() {
            keywords.insert("dependentRequired".into(), json!(rule.dependent_required));
        }
    }

    fn combinators(&mut self, rule: &Rule, keywords: &mut Keywords) {
        keywords.extend(rule.not.map(|id| ("not".into(), self.subschema(id))));
        if let Some(condition) = &rule.condition {
            let parts = [
                ("if", Some(condition.test)),
                ("then", condition.then),
                ("else", condition.otherwise),
            ];
            for (keyword, id) in parts {
                keywords.extend(id.map(|id| (keyword.into(), self.subschema(id))));
            }
        }
        for union in &rule.unions {
            let keyword = if self.needs_one_of(union) { "oneOf" } else { "anyOf" };
            let variants: Vec<_> = union.variants.iter().map(|id| self.subschema(*id)).collect();
            merge(keywords, Keywords::from_iter([(keyword.into(), variants.into())]));
        }
        for &part in &rule.all_of {
            let is_inlined = !self.open.contains(&part) && self.written < MOST_INLINED;
            let mut part = if is_inlined { self.rule(part, None) } else { self.reference(part) };
            part.remove("description");
            merge(keywords, part);
        }
    }

    /// Whether a subschema that allows more could make the whole allow less.
    fn has_negation(&self) -> bool {
        self.schema.rules.iter().any(|rule| {
            rule.not.is_some()
                || rule.condition.is_some()
                || rule.contains.is_some()
                || rule.unions.iter().any(|union| self.needs_one_of(union))
        })
    }

    /// More hosts read `anyOf`, which means the same where no value can fit two variants.
    fn needs_one_of(&self, union: &Union) -> bool {
        let mut seen = Types::NONE;
        let overlaps = union.variants.iter().any(|id| {
            let types = self.schema.types(*id);
            let overlaps = seen.overlaps(types);
            seen = seen.or(types);
            overlaps
        });
        union.exclusive && overlaps && union.tag.is_none() && self.schema.origin == Origin::Given
    }
}

fn scalar_keywords(rule: &Rule, keywords: &mut Keywords) {
    if rule.types != Types::ALL {
        let mut names: Vec<_> = rule.types.each().map(|(_, name)| Value::from(name)).collect();
        keywords
            .insert("type".into(), if names.len() == 1 { names.remove(0) } else { names.into() });
    }
    keywords.extend(rule.values.iter().map(|values| ("enum".into(), values.listed.clone().into())));
    keywords.extend(rule.format.map(|format| ("format".into(), format.name().into())));
    if rule.types.and(Types::NUMBER) == Types::INTEGER && rule.values.is_none() {
        let (least, most) = rule.capacity.unwrap_or((i128::MIN, i128::MAX));
        if rule.min.is_none() {
            keywords.insert("minimum".into(), json!(least.max(-SAFE_INTEGER)));
        }
        if rule.max.is_none() {
            keywords.insert("maximum".into(), json!(most.min(SAFE_INTEGER)));
        }
    }
}

/// Makes `keywords` say what `part` says too: as one schema if the two do not clash.
fn merge(keywords: &mut Keywords, part: Keywords) {
    // What these mean depends on the keywords beside them.
    const CONTEXTUAL: [&str; 6] =
        ["additionalProperties", "unevaluatedProperties", "prefixItems", "if", "contains", "$ref"];
    let clashes =
        |(keyword, value): (&String, &Value)| match (keyword.as_str(), keywords.get(keyword)) {
            (_, None) | ("required", _) => false,
            ("properties", Some(own)) => {
                value.as_object().into_iter().flatten().any(|(key, _)| own.get(key).is_some())
            }
            (_, Some(own)) => own != value,
        };
    let is_contextual =
        |side: &Keywords| CONTEXTUAL.iter().any(|keyword| side.contains_key(*keyword));
    let is_bare = |side: &Keywords| side.keys().all(|keyword| keyword == "type");
    let is_apart = (is_contextual(&part)
        && !keywords.is_empty()
        && (part.contains_key("$ref") || !is_bare(keywords)))
        || (is_contextual(keywords)
            && !is_bare(&part)
            && !part.keys().all(|key| key.ends_with("Of")));
    if is_apart || part.iter().any(clashes) {
        if let Value::Array(parts) = keywords.entry("allOf").or_insert(json!([])) {
            parts.push(part.into());
        }
        return;
    }
    for (keyword, value) in part {
        match (keywords.get_mut(&keyword), value) {
            (Some(Value::Object(own)), Value::Object(more)) => own.extend(more),
            (Some(Value::Array(own)), Value::Array(mut more)) if keyword == "required" => {
                more.retain(|key| !own.contains(key));
                own.extend(more);
            }
            (_, value) => drop(keywords.insert(keyword, value)),
        }
    }
}

/// Publishes an `Option` as its plain type, since hosts mishandle one that is joined with null.
fn remove_null(keywords: &mut Keywords) {
    for keyword in ["type", "enum", "anyOf"] {
        let Some(Value::Array(items)) = keywords.get_mut(keyword) else { continue };
        if items.len() > 1 {
            items.retain(|item| match keyword {
                "type" => item != "null",
                "enum" => !item.is_null(),
                _ => item["type"] != "null",
            });
        }
        match &items[..] {
            [only] if keyword == "type" => keywords[keyword] = only.clone(),
            [Value::Object(only)] if keyword == "anyOf" => {
                let mut only = only.clone();
                only.remove("description");
                keywords.remove(keyword);
                merge(keywords, only);
            }
            _ => {}
        }
    }
}

/// Writes a type that is joined with null as a union, as derived schemas have it.
fn spell_null(keywords: &mut Keywords) {
    let joins_null = matches!(keywords.get("type"), Some(Value::Array(types)) if types.len() == 2 && types[1] == "null");
    let combines =
        ["anyOf", "oneOf", "allOf", "not", "if"].iter().any(|key| keywords.contains_key(*key));
    if joins_null && !combines {
        remove_null(keywords);
        let plain = std::mem::take(keywords);
        keywords.insert("anyOf".into(), json!([plain, { "type": "null" }]));
    }
}

fn describe(keywords: &mut Keywords, sentences: impl IntoIterator<Item = String>) {
    let description = sentences.into_iter().reduce(|before, sentence| {
        // An author's text may lack its full stop.
        let stop =
            if before.ends_with(|last: char| last.is_ascii_alphanumeric()) { "." } else { "" };
        format!("{before}{stop} {sentence}")
    });
    keywords.extend(description.map(|text| ("description".into(), text.into())));
}
