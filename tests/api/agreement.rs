//! What is published is what is enforced: seeded random values, judged by another implementation.

use fastrand::Rng;
use serde_json::{Map, Value, json};
use toolcast::ErrorCode;

use crate::corpus;
use crate::support::client;

const TEXTS: [&str; 16] = [
    "",
    "a",
    "ab",
    "é😀",
    "abcd",
    "a12",
    "é12",
    "a١٢",
    "five!",
    "red",
    "jo@example.com",
    "not an @ email",
    "https://example.com/a?b#c",
    "2028-02-29",
    "2027-02-29",
    "2030-01-31T18:30:00+01:00",
];

/// Makes values that mostly fit a schema, and go wrong near its edges.
struct Generator<'a> {
    root: &'a Value,
    rng: Rng,
    /// One choice in this many is a slip.
    care: u32,
}

impl Generator<'_> {
    fn slips(&mut self) -> bool {
        self.rng.u32(..self.care) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn anything(&mut self) -> Value {
        let text = self.pick(&TEXTS);
        self.pick(&[
            json!(null),
            json!(true),
            json!(0),
            json!(3.5),
            json!(-1),
            json!(text),
            json!([]),
            json!([1, 1.0]),
            json!({}),
            json!({ "red": null }),
        ])
    }

    fn value(&mut self, schema: &Value, depth: u32) -> Value {
        if self.slips() || depth > 12 {
            return self.anything();
        }
        if let Some(pointer) = schema["$ref"].as_str() {
            return self.value(self.root.pointer(&pointer[1..]).unwrap(), depth);
        }
        if let Some(options) = schema["anyOf"].as_array() {
            let option = self.pick(options);
            return self.value(&option, depth + 1);
        }
        if let Some(names) = schema["enum"].as_array() {
            return self.pick(names);
        }
        match schema["type"].as_str() {
            Some("boolean") => self.rng.bool().into(),
            Some("null") => Value::Null,
            Some("integer") => self.integer(schema),
            Some("number") => {
                let edges =
                    ["minimum", "maximum"].map(|limit| schema[limit].as_f64().unwrap_or(2.0));
                let beyond = if self.slips() { self.pick(&[-0.25, 0.25]) } else { 0.0 };
                json!(self.pick(&edges) + beyond)
            }
            Some("string") => self.text(schema).into(),
            Some("array") => (0..self.len(schema, "Items", depth))
                .map(|_| self.value(&schema["items"], depth + 1))
                .collect(),
            Some("object") => self.object(schema, depth).into(),
            _ => self.anything(),
        }
    }

    fn integer(&mut self, schema: &Value) -> Value {
        let [min, max] = ["minimum", "maximum"]
            .map(|limit| schema[limit].as_number().unwrap().as_i128().unwrap());
        let inside = self.rng.i128(min.max(-9).min(max)..=max.min(99).max(min));
        let value = if self.slips() {
            self.pick(&[min - 1, max + 1, 0])
        } else {
            self.pick(&[min, max, inside])
        };
        let spelling = if value.abs() < 1000 && self.rng.u8(..4) == 0 { ".0" } else { "" };
        serde_json::from_str(&format!("{}{spelling}", value.min(u64::MAX.into()))).unwrap()
    }

    fn text(&mut self, schema: &Value) -> String {
        match (schema["format"].as_str(), schema.get("pattern")) {
            _ if self.slips() => self.pick(&TEXTS).into(),
            (Some("email"), _) => TEXTS[10].into(),
            (Some("uri"), _) => TEXTS[12].into(),
            (Some("date"), _) => TEXTS[13].into(),
            (Some("date-time"), _) => TEXTS[15].into(),
            (Some(_), _) => "0b7e1f52-3c1d-4a7e-9d55-6f2a8c4e1b90".into(),
            (None, Some(_)) => self.pick(&TEXTS[5..8]).into(),
            (None, None) => (0..self.len(schema, "Length", 0))
                .map(|_| self.pick(&['a', 'é', '😀', '"']))
                .collect(),
        }
    }

    fn len(&mut self, schema: &Value, of: &str, depth: u32) -> u64 {
        let min = schema[format!("min{of}")].as_u64().unwrap_or(0);
        let max = schema[format!("max{of}")].as_u64().unwrap_or(min + 2);
        match () {
            () if self.slips() => self.pick(&[min.saturating_sub(1), max + 1]),
            () if depth > 5 => min,
            () => self.rng.u64(min..=max),
        }
    }

    fn object(&mut self, schema: &Value, depth: u32) -> Map<String, Value> {
        let mut members = Map::new();
        for (key, property) in schema["properties"].as_object().unwrap() {
            let required =
                schema["required"].as_array().is_some_and(|keys| keys.contains(&json!(key)));
            if if required { !self.slips() } else { self.rng.bool() } {
                // Null for an optional key is read as absent, which is a deliberate difference.
                let value = Some(self.value(property, depth + 1))
                    .filter(|value| required || !value.is_null());
                members.extend(value.map(|value| (key.clone(), value)));
            }
        }
        let rest = &schema["additionalProperties"];
        for _ in 0..if rest.is_object() {
            self.len(schema, "Properties", depth)
        } else {
            self.slips().into()
        } {
            let key = schema.get("propertyNames").map(|names| self.value(names, depth));
            let key =
                key.as_ref().and_then(Value::as_str).unwrap_or(self.pick(&TEXTS[1..4])).to_owned();
            members.insert(key, self.value(rest, depth + 1));
        }
        members
    }
}

#[tokio::test]
async fn the_validator_agrees_with_json_schema_and_serde_builds_what_it_accepts() {
    let client = client(corpus::all());
    for tool in client.list_tools().await {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        let compile = |draft, schema| {
            jsonschema::options()
                .with_draft(draft)
                .should_validate_formats(true)
                .build(schema)
                .unwrap()
        };
        let (judge, output) = (
            compile(jsonschema::Draft::Draft202012, schema),
            compile(jsonschema::Draft::Draft202012, &tool["outputSchema"]),
        );
        let mut verdicts = [0, 0];
        for seed in 0..400 {
            let care = [8, 40, 400][seed % 3];
            let arguments = Generator { root: schema, rng: Rng::with_seed(seed as u64), care }
                .object(schema, 0)
                .into();
            let result = client.call(name, &arguments).await;
            assert_eq!(
                result.is_ok(),
                judge.is_valid(&arguments),
                "{name}, seed {seed}: {arguments} gave {result:?}\n{schema}"
            );
            verdicts[usize::from(result.is_ok())] += 1;
            match result {
                Ok(value) => assert!(
                    output.is_valid(&value),
                    "{name}, seed {seed}: {value}\n{}",
                    tool["outputSchema"]
                ),
                Err(error) => {
                    assert_eq!(error.code(), ErrorCode::InvalidInput);
                    assert!(
                        error.message().contains(" again.\n- ") && error.message().len() < 3980,
                        "{error}"
                    );
                }
            }
        }
        assert!(
            verdicts.iter().all(|count| *count >= 15),
            "{name} was hardly tried both ways: {verdicts:?}"
        );
    }
}

fn each_schema(schema: &Value, visit: &mut impl FnMut(&Value)) {
    visit(schema);
    let maps = ["properties", "$defs"]
        .into_iter()
        .filter_map(|key| schema[key].as_object())
        .flat_map(Map::values);
    let lone = ["items", "additionalProperties", "propertyNames"]
        .map(|key| &schema[key])
        .into_iter()
        .filter(|inner| inner.is_object());
    for inner in maps.chain(lone).chain(schema["anyOf"].as_array().into_iter().flatten()) {
        each_schema(inner, visit);
    }
}

#[tokio::test]
async fn schemas_keep_to_the_forms_that_hosts_read() {
    let recursive = ["tree", "tree_root", "expression", "mutual", "ported", "ported_root"];
    for tool in client(corpus::all()).list_tools().await {
        let name = tool["name"].as_str().unwrap();
        let input = &tool["inputSchema"];
        assert_eq!((&input["type"], &input["anyOf"]), (&json!("object"), &Value::Null), "{name}");
        assert_eq!(tool["outputSchema"]["type"], "object", "{name}");
        assert_eq!(input.to_string().contains("$ref"), recursive.contains(&name), "{name}");
        for (is_input, schema) in [(true, input), (false, &tool["outputSchema"])] {
            each_schema(schema, &mut |schema| {
                let types = schema["type"].to_string();
                assert!(schema.is_object() && schema["items"] != true, "{name}: {schema}");
                assert!(
                    !types.contains("object") || schema["properties"].is_object(),
                    "{name}: {schema}"
                );
                assert!(
                    !types.contains("array") || schema["items"].is_object(),
                    "{name}: {schema}"
                );
                assert!(
                    ["$schema", "oneOf", "allOf", "prefixItems"]
                        .iter()
                        .all(|keyword| schema.get(keyword).is_none()),
                    "{name}: {schema}"
                );
                assert!(!schema["format"].to_string().contains("int"), "{name}: {schema}");
                assert!(schema.get("default") != Some(&Value::Null), "{name}: {schema}");
                assert!(is_input || schema["additionalProperties"] != false, "{name}: {schema}");
            });
        }
    }
}
