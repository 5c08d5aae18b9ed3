//! Seeded random schemas and values, held to another implementation's verdict on what was supplied.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::supplied::showing;
use crate::support::builder;

const KEYS: [&str; 3] = ["a", "b", "cd"];
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

struct Generator(Rng);

impl Generator {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())].clone()
    }

    fn some<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.usize(..=most)).map(|_| make(self)).collect()
    }

    fn keyed(&mut self, mut make: impl FnMut(&mut Self) -> Value) -> Map<String, Value> {
        self.some(3, |this| (this.pick(&KEYS).to_owned(), make(this))).into_iter().collect()
    }

    fn keys(&mut self) -> Value {
        self.keyed(|_| Value::Null).keys().cloned().collect()
    }

    fn number(&mut self) -> Value {
        self.pick(&[json!(-1), json!(0), json!(1), json!(2), json!(2.0), json!(1.5), json!(6)])
    }

    /// No member is null, since null for an optional key is deliberately read as absent.
    fn value(&mut self, depth: u8, may_be_null: bool) -> Value {
        match self.0.u8(u8::from(!may_be_null)..if depth == 0 { 5 } else { 9 }) {
            0 => Value::Null,
            1 => self.0.bool().into(),
            2 | 3 => self.number(),
            4 => self.pick(&["", "a", "é😀", "cd", "2030-01-31"]).into(),
            5 | 6 => self.some(3, |this| this.value(depth - 1, true)).into(),
            _ => self.keyed(|this| this.value(depth - 1, false)).into(),
        }
    }

    fn schema(&mut self, depth: u8) -> Value {
        if self.0.u8(..16) == 0 {
            return self.0.bool().into();
        }
        let mut schema = json!({});
        for _ in 0..self.0.u8(1..4) {
            let (keyword, value) = self.keyword(depth);
            schema[keyword] = value;
        }
        // Without it, listing properties deliberately refuses other keys.
        if schema.get("properties").is_some() && schema.get("additionalProperties").is_none() {
            schema["additionalProperties"] = self.0.bool().into();
        }
        schema
    }

    fn keyword(&mut self, depth: u8) -> (&'static str, Value) {
        let inner = |this: &mut Self| this.schema(depth - 1);
        match self.0.u8(..if depth == 0 { 13 } else { 26 }) {
            0..3 => ("type", self.pick(&TYPES).into()),
            3 => ("type", json!([self.pick(&TYPES[..3]), self.pick(&TYPES[3..])])),
            4 => ("enum", self.some(3, |this| this.value(1, true)).into()),
            5 => ("const", self.value(1, true)),
            6 => (
                self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]),
                self.number(),
            ),
            7 => ("multipleOf", self.pick(&[json!(2), json!(0.5), json!(1.5)])),
            8 => {
                let counts = [
                    "minLength",
                    "maxLength",
                    "minItems",
                    "maxItems",
                    "minProperties",
                    "maxProperties",
                    "minContains",
                    "maxContains",
                ];
                (self.pick(&counts), self.0.u8(..3).into())
            }
            9 => self.pick(&[
                ("pattern", json!("^.$")),
                ("format", json!("date")),
                ("uniqueItems", json!(true)),
            ]),
            10 => ("required", self.keys()),
            11 => ("dependentRequired", self.keyed(Self::keys).into()),
            12 => ("$ref", "#/$defs/shared".into()),
            13..16 => ("properties", self.keyed(inner).into()),
            16 => ("patternProperties", json!({ "^c": inner(self) })),
            17 => ("dependentSchemas", self.keyed(inner).into()),
            18..21 => {
                let mut schemas = self.some(2, inner);
                schemas.push(inner(self));
                (self.pick(&["allOf", "anyOf", "oneOf", "prefixItems"]), schemas.into())
            }
            21 => ("items", json!({ "$ref": "#" })),
            _ => {
                let keywords = [
                    "items",
                    "contains",
                    "additionalProperties",
                    "unevaluatedProperties",
                    "propertyNames",
                    "not",
                    "if",
                    "if",
                    "then",
                    "else",
                ];
                (self.pick(&keywords), inner(self))
            }
        }
    }
}

fn judge(schema: &Value) -> jsonschema::Validator {
    let options = jsonschema::draft202012::options().should_validate_formats(true);
    options.build(schema).unwrap_or_else(|error| panic!("{error}: {schema}"))
}

#[tokio::test]
async fn the_verdict_is_that_on_the_supplied_schema_and_the_published_one_allows_no_less() {
    let seeds = std::env::var("SEEDS").map_or(1500, |seeds| seeds.parse().unwrap());
    let mut verdicts = [0, 0];
    for seed in 0..seeds {
        let mut generator = Generator(Rng::with_seed(seed));
        let mut schema = json!({ "allOf": [generator.schema(3)] });
        let shared = json!({ "type": generator.pick(&TYPES), "required": generator.keys() });
        schema["$defs"] = json!({ "shared": shared });
        let client = builder(showing(&schema)).build().unwrap().client();
        let listed = &client.list_tools().await[0]["inputSchema"];
        let (supplied, published) = (judge(&schema), judge(listed));
        for _ in 0..12 {
            let value = generator.value(3, false);
            let arguments = json!({ "value": value });
            let result = client.call("show", &arguments).await;
            assert_eq!(
                result.is_ok(),
                supplied.is_valid(&value),
                "seed {seed}: {value} gave {result:?}\n{schema}"
            );
            verdicts[usize::from(result.is_ok())] += 1;
            if let Ok(shown) = result {
                let received: Value = shown.as_str().unwrap().parse().unwrap();
                assert!(
                    judge(&json!({ "const": value })).is_valid(&received),
                    "seed {seed}: {value} came as {received}"
                );
                assert!(published.is_valid(&arguments), "seed {seed}: {value}\n{schema}\n{listed}");
            }
        }
    }
    assert!(verdicts.iter().all(|count| *count > 3 * seeds), "{verdicts:?}");
}
