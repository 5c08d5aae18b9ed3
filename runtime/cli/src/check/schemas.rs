//! The forms of names and schemas that real clients are known to break on.

use std::collections::HashSet;

use serde_json::Value;

use super::report::Report;

/// The formats of JSON Schema itself.
const FORMATS: &str = "date date-time duration email hostname idn-email idn-hostname ipv4 ipv6 iri \
    iri-reference json-pointer regex relative-json-pointer time uri uri-reference uri-template uuid";
const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];
const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];

pub fn is_word(text: &str, also: &str, most: usize) -> bool {
    (1..=most).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c))
}

pub fn check(tools: &[Value], report: &mut Report) {
    let before = report.len();
    let mut names = HashSet::new();
    for tool in tools {
        let name = tool["name"].as_str().unwrap_or_default();
        if !names.insert(name) {
            report.fault("schemas/duplicate", name, "two tools have this name");
        }
        definition(tool, name, report);
        let root = &tool["inputSchema"];
        Walk { root, is_input: true, report }.schema(root, name);
        if let Some(root) = tool.get("outputSchema") {
            Walk { root, is_input: false, report }.schema(root, &format!("{name} → result"));
        }
    }
    if report.len() == before {
        report.ok("schemas/portable", "every tool", "no form that a known client breaks on");
    }
}

fn definition(tool: &Value, name: &str, report: &mut Report) {
    let input = &tool["inputSchema"];
    let hints = &tool["annotations"];
    let description = tool["description"].as_str().unwrap_or_default();
    // The two hints about writing mean nothing on a read-only tool.
    let is_due = |hint: &&str| hints["readOnlyHint"] != true || *hint == "openWorldHint";
    let unstated: Vec<_> =
        HINTS.into_iter().filter(is_due).filter(|it| !hints[it].is_boolean()).collect();
    let unstated_message = format!(
        "it does not state {}, so hosts assume the worst or cancel calls",
        unstated.join(", ")
    );
    let rules = [
        (
            !is_word(name, "_-", 64),
            "schemas/name",
            "some hosts hide the server for a name outside [A-Za-z0-9_-]{1,64}",
        ),
        (
            description.chars().count() > 2048,
            "schemas/long-description",
            "hosts cut its description at 2,048 characters, without notice",
        ),
        (
            !tool["title"].is_string() && !hints["title"].is_string(),
            "schemas/title",
            "it has no title, which directories require",
        ),
        (!unstated.is_empty(), "schemas/hints", &unstated_message),
        (input["type"] != "object", "schemas/root", "its inputSchema must have the type `object`"),
        (
            COMBINATORS.iter().any(|key| input.get(key).is_some()),
            "schemas/root",
            "oneOf, anyOf or allOf at the root of its input fails every request to Anthropic's API",
        ),
        (
            tool.get("outputSchema").is_some_and(|it| it["type"] != "object"),
            "schemas/output-root",
            "clients before 2026-07-28 need an object as its outputSchema; wrap the value",
        ),
    ];
    for (_, rule, message) in rules.into_iter().filter(|(broken, ..)| *broken) {
        report.fault(rule, name, message);
    }
}

struct Walk<'a> {
    root: &'a Value,
    is_input: bool,
    report: &'a mut Report,
}

impl Walk<'_> {
    /// The parser bounds how deep this goes, and no reference is followed.
    fn schema(&mut self, schema: &Value, at: &str) {
        self.keywords(schema, at);
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            let at = format!("{at}.{key}");
            if self.is_input {
                let mut required = schema["required"].as_array().into_iter().flatten();
                self.property(key, property, required.any(|name| name == key), &at);
            }
            self.schema(property, &at);
        }
        for (name, defined) in
            ["$defs", "definitions"].iter().filter_map(|key| schema[key].as_object()).flatten()
        {
            self.schema(defined, &format!("{at}#{name}"));
        }
        for option in COMBINATORS.iter().filter_map(|key| schema[key].as_array()).flatten() {
            self.schema(option, at);
        }
        let items = schema["prefixItems"].as_array().into_iter().flatten();
        for item in items.chain(schema.get("items").filter(|it| **it != false)) {
            self.schema(item, &format!("{at}[]"));
        }
        if schema["additionalProperties"].is_object() {
            self.schema(&schema["additionalProperties"], &format!("{at}.*"));
        }
    }

    fn keywords(&mut self, schema: &Value, at: &str) {
        let has = |key: &str| schema.get(key).is_some();
        let is_odd = |format: &str| !FORMATS.split(' ').any(|known| known == format);
        let odd_format = format!(
            "strict validators throw on the format {}; state bounds instead",
            schema["format"]
        );
        let is_constant = |option: &Value| option.get("const").is_some();
        let of_constants = options(schema).nth(1).is_some() && options(schema).all(is_constant);
        let is_needless = |pointer| !is_recursive(self.root, pointer);
        let input = self.is_input;
        let rules = [
            (
                schema.is_boolean(),
                "schemas/boolean",
                "Claude Code has dropped whole tool lists for a boolean schema; name the types",
            ),
            (
                has("$schema"),
                "schemas/dialect",
                "each value of `$schema` breaks some client; leave it out",
            ),
            (schema["format"].as_str().is_some_and(is_odd), "schemas/format", &odd_format),
            (
                input && schema["$ref"].as_str().is_some_and(is_needless),
                "schemas/ref",
                "several clients drop or cannot resolve a `$ref`; inline it",
            ),
            (
                input && of_constants,
                "schemas/constants",
                "clients refuse or erase a union of constants; use a string `enum`",
            ),
            (
                input && schema["type"] == "object" && !has("properties"),
                "schemas/no-properties",
                "OpenAI's routes answer 400 to an object without `properties`",
            ),
            (
                input && schema["type"] == "array" && !has("items"),
                "schemas/no-items",
                "OpenAI's routes answer 400 to an array without `items`",
            ),
        ];
        for (_, rule, message) in rules.into_iter().filter(|(broken, ..)| *broken) {
            self.report.fault(rule, at, message);
        }
    }

    fn property(&mut self, key: &str, schema: &Value, is_required: bool, at: &str) {
        let types = schema["type"].as_array().map_or(&[][..], Vec::as_slice);
        let is_nullable = (types.len() == 2 && types.contains(&"null".into()))
            || (options(schema).count() == 2 && options(schema).any(|it| it["type"] == "null"));
        // Here null says something that leaving the key out cannot.
        let description = schema["description"].as_str().unwrap_or_default();
        let null_has_meaning = is_required || description.to_lowercase().contains("null");
        if is_nullable && null_has_meaning {
            let message =
                "Gemini answers 400 to a type that is joined with null; avoid it if you can";
            self.report.advice("schemas/nullable", at, message);
        }
        let typing = ["type", "enum", "const", "$ref"].iter().chain(&COMBINATORS);
        let is_untyped =
            schema.is_object() && !typing.into_iter().any(|key| schema.get(key).is_some());
        let rules = [
            (
                !is_word(key, "_.-", 64),
                "schemas/key",
                "a key outside [A-Za-z0-9_.-]{1,64} fails every request to Anthropic's API",
            ),
            (
                is_nullable && !null_has_meaning,
                "schemas/nullable",
                "Gemini answers 400 to a type that is joined with null; give the plain type, not required",
            ),
            (
                schema.get("default").is_some_and(Value::is_null),
                "schemas/null-default",
                "a default of null does not fit the plain type; leave it out",
            ),
            (
                is_untyped,
                "schemas/untyped",
                "without a type, clients send the value as a string; name the types",
            ),
        ];
        for (_, rule, message) in rules.into_iter().filter(|(broken, ..)| *broken) {
            self.report.fault(rule, at, message);
        }
    }
}

fn options(schema: &Value) -> impl Iterator<Item = &Value> {
    ["oneOf", "anyOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten()
}

/// Whether a reference leads back to itself, so that it cannot be inlined.
fn is_recursive(root: &Value, pointer: &str) -> bool {
    let target = |pointer: &str| root.pointer(pointer.strip_prefix('#')?);
    let mut seen = HashSet::new();
    let mut open = Vec::from_iter(target(pointer));
    while let Some(value) = open.pop() {
        match value["$ref"].as_str() {
            Some(next) if next == pointer => return true,
            Some(next) if seen.insert(next) => open.extend(target(next)),
            _ => {}
        }
        open.extend(value.as_object().into_iter().flat_map(|members| members.values()));
        open.extend(value.as_array().into_iter().flatten());
    }
    false
}
