//! Converts a JSON Schema into a shape, for types that derive `schemars::JsonSchema` and for
//! inputs that are known only at run time.
//!
//! The result is published by the same renderer and enforced by the same validator as any other
//! shape. A keyword that the shape cannot express is refused, never dropped. Shapes are `'static`,
//! so each conversion leaks its few nodes, once, when the server is built.

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use super::describe::has_limits;
use super::keys::Keys;
use super::mistake::Mistake;
use super::{
    Compiled, Field, Format, Holds, Kind, Length, Literal, Named, Number, Pattern, Presence,
    Select, Shape, ToolInput, Variant,
};

type Converted<T = Shape> = Result<T, String>;

/// Keywords that constrain nothing.
const ANNOTATIONS: [&str; 9] = [
    "$schema",
    "$defs",
    "$comment",
    "title",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
];

pub(crate) const fn bridged<T: JsonSchema>() -> Shape {
    let convert = || {
        let generator = SchemaSettings::draft2020_12().for_deserialize().into_generator();
        from_schema(generator.into_root_schema_for::<T>().as_value())
    };
    Shape::of(Kind::Bridged(convert)).holding(Holds::BRIDGE)
}

pub(crate) fn from_schema(root: &Value) -> Converted {
    Converter { root, open: Vec::new() }.reference("#")
}

/// A function's parameters, with each shape that `replace` gives in the place of the declared one.
pub(crate) fn with_parameters(
    input: &Shape,
    mut replace: impl FnMut(&Field) -> Option<Converted>,
) -> Converted<&'static Shape> {
    let Kind::Object { fields, .. } = input.kind else { return Ok(leak(*input)) };
    let (mut keys, mut rebuilt) = (Keys::NONE, Vec::new());
    for &field in fields {
        let field = match replace(field).transpose()? {
            Some(shape) => leak(reshaped(field, shape)?),
            None => field,
        };
        keys = keys.with_parameter(field)?;
        rebuilt.push(field);
    }
    Ok(leak(Shape::object(rebuilt.leak())))
}

/// The field with another shape. Its `secret` and its checks stay, and no other rule may be lost.
fn reshaped(field: &Field, shape: Shape) -> Converted<Field> {
    let Field { key, shape: declared, .. } = *field;
    if has_rules(&declared) || matches!(field.presence, Presence::Default(_)) {
        return Err(format!(
            "`{key}` has rules that its new schema would replace; state them in the schema"
        ));
    }
    let shape = Shape { checks: declared.checks, ..shape.doc(declared.doc) };
    let shape = if declared.secret { shape.secret()? } else { shape };
    Ok(if field.flatten {
        Field::flattened(shape)?
    } else {
        Field::new(key, field.aliases, shape)?
    })
}

/// Whether a shape says more than its type's JSON form, or has fields that might.
fn has_rules(shape: &Shape) -> bool {
    let inner = |inner: &Shape| has_rules(inner) || inner.secret || inner.checks[0].is_some();
    has_limits(shape)
        || shape.holds.any(Holds::HEADER)
        || match shape.kind {
            Kind::Text(text) => text.trim,
            Kind::List { item, .. } => inner(item),
            Kind::Map { key, value, .. } => inner(key) || inner(value),
            Kind::Object { .. } | Kind::Union { .. } => true,
            _ => false,
        }
}

impl From<Mistake> for String {
    fn from(mistake: Mistake) -> Self {
        mistake.to_string()
    }
}

struct Converter<'a> {
    root: &'a Value,
    /// The references being converted, which the schemas inside them may link back to.
    open: Vec<(&'static str, Arc<OnceLock<&'static Shape>>)>,
}

impl Converter<'_> {
    fn reference(&mut self, pointer: &str) -> Converted {
        if let Some((id, slot)) = self.open.iter().find(|(id, _)| *id == pointer) {
            let slot = Arc::clone(slot);
            let target = leak(move || *slot.get().expect("set before any value is validated"));
            return Ok(Shape::of(Kind::Link { id, target }).holding(Holds::LINK));
        }
        let target = pointer.strip_prefix('#').and_then(|path| self.root.pointer(path));
        let target = target.ok_or_else(|| format!("`$ref` to `{pointer}` cannot be followed"))?;
        let (id, slot) = (text(pointer), Arc::new(OnceLock::new()));
        self.open.push((id, Arc::clone(&slot)));
        let shape = self.schema(target)?.grounded(id)?;
        self.open.pop();
        let named = leak(Named { id, name: "Item", generic: true, shape });
        slot.get_or_init(|| &named.shape);
        Ok(Shape::named(named))
    }

    fn schema(&mut self, schema: &Value) -> Converted {
        let mut keywords = match schema {
            Value::Bool(true) => Map::new(),
            Value::Object(keywords) => keywords.clone(),
            _ => return Err(format!("`{schema}` is not a schema that a value can fit")),
        };
        keywords.retain(|keyword, _| !ANNOTATIONS.contains(&keyword.as_str()));
        let doc = keywords.remove("description");
        let shape = self.base(&mut keywords)?;
        let shape = rules(shape, &mut keywords)?;
        if let Some(keyword) = keywords.keys().next() {
            return Err(format!(
                "the keyword `{keyword}` would be published but not enforced; remove it, or derive `ToolInput`"
            ));
        }
        Ok(shape.fit()?.doc(escaped(doc.as_ref())))
    }

    /// Takes from `keywords` those that say what type the value has.
    fn base(&mut self, keywords: &mut Map<String, Value>) -> Converted {
        if let Some(Value::String(pointer)) = keywords.remove("$ref") {
            return self.reference(&pointer);
        }
        let mut types = list(keywords.remove("type"));
        if let Some(options) = keywords.remove("anyOf").or_else(|| keywords.remove("oneOf")) {
            return self.union(&list(Some(options)));
        }
        let nullable = types.len() > 1 && types.contains(&"null".into());
        types.retain(|name| !nullable || name != "null");
        let values = list(keywords.remove("enum").or_else(|| keywords.remove("const")));
        let shape = match (types.as_slice(), types.first().and_then(Value::as_str)) {
            _ if !values.is_empty() => choice(&values)?,
            ([], _) => Shape::ANY,
            ([_], Some("null")) => Shape::NULL,
            ([_], Some("boolean")) => bool::SHAPE,
            ([_], Some("string")) => Shape::TEXT,
            ([_], Some(kind @ ("integer" | "number"))) => number(kind, keywords)?,
            ([_], Some("array")) => {
                let item = self.schema(&keywords.remove("items").unwrap_or(true.into()))?;
                Shape::list(leak(item), Length::ANY, false)
            }
            ([_], Some("object")) => self.object(keywords)?,
            _ => return Err(format!("the type `{}` is not supported", Value::from(types))),
        };
        Ok(if nullable { shape.optional() } else { shape })
    }

    fn union(&mut self, options: &[Value]) -> Converted {
        let shapes = options.iter().map(|option| self.schema(option));
        let mut shapes = shapes.collect::<Converted<Vec<_>>>()?;
        let before = shapes.len();
        shapes.retain(|shape| !matches!(shape.kind, Kind::Null));
        // schemars writes a documented unit enum as a union of constants.
        let constants = shapes.iter().map(|shape| match shape.kind {
            Kind::Choice(variants) => {
                Some(variants.iter().map(|v| Variant { doc: shape.doc, ..*v }))
            }
            _ => None,
        });
        let shape = match (shapes.as_slice(), constants.collect::<Option<Vec<_>>>()) {
            ([only], _) => *only,
            (_, Some(each)) => Shape::choice(each.into_iter().flatten().collect::<Vec<_>>().leak()),
            (several, None) => {
                let variant = |shape: &Shape| Variant { shape: leak(*shape), ..constant("") };
                Shape::union(Select::First, several.iter().map(variant).collect::<Vec<_>>().leak())
            }
        };
        Ok(if shapes.len() < before { shape.optional() } else { shape })
    }

    fn object(&mut self, keywords: &mut Map<String, Value>) -> Converted {
        let required = list(keywords.remove("required"));
        let rest = match keywords.remove("additionalProperties") {
            None | Some(Value::Bool(false)) => None,
            Some(rest) => Some(Shape::map(&Shape::TEXT, leak(self.schema(&rest)?))),
        };
        let properties = match (keywords.remove("properties"), rest) {
            (Some(Value::Object(properties)), _) => properties,
            (_, Some(map)) if required.is_empty() => return Ok(map),
            _ => Map::new(),
        };
        if let Some(key) =
            required.iter().find(|key| !properties.contains_key(key.as_str().unwrap_or("")))
        {
            return Err(format!("the required key {key} is not among the properties"));
        }
        let mut fields = Vec::new();
        for (key, schema) in &properties {
            let shape = self.schema(schema).map_err(|why| format!("in `{key}`, {why}"))?;
            let field = Field::new(text(key), &[], shape)?;
            fields.push(leak(match schema.get("default").and_then(literal) {
                _ if required.iter().any(|name| name == key) => field,
                // serde fills in any default that a literal cannot state.
                default => default.and_then(|d| field.default(d).ok()).unwrap_or(field.omissible()),
            }));
        }
        if let Some(rest) = rest {
            fields.push(leak(Field::flattened(rest)?));
        }
        fields.iter().try_fold(Keys::NONE, |keys, field| keys.with(field))?;
        Ok(Shape::object(fields.leak()))
    }
}

/// Takes from `keywords` those that narrow the type.
fn rules(mut shape: Shape, keywords: &mut Map<String, Value>) -> Converted {
    let mut limits = |min, max| {
        let mut limit = |keyword: &str| keywords.remove(keyword).as_ref().and_then(limit);
        Some((limit(min), limit(max))).filter(|(min, max)| min.is_some() || max.is_some())
    };
    if let Some((min, max)) = limits("minimum", "maximum") {
        shape = shape.range(min, max)?;
    }
    for (min, max) in
        [("minLength", "maxLength"), ("minItems", "maxItems"), ("minProperties", "maxProperties")]
    {
        if let Some((min, max)) = limits(min, max) {
            shape = shape.length(min, max)?;
        }
    }
    if keywords.remove("uniqueItems") == Some(true.into()) {
        shape = shape.unique()?;
    }
    if let Some(Value::String(source)) = keywords.remove("pattern") {
        let compiled = leak(Compiled::from(toolcast_formats::Pattern::new(&source)?));
        shape = shape.pattern(Pattern { source: text(&source), compiled })?;
    }
    if let Some(Value::String(name)) = keywords.remove("format") {
        let unknown = || format!("the format `{name}` would be published but not enforced");
        shape = shape.format("format", Format::named(&name).ok_or_else(unknown)?)?;
    }
    Ok(shape)
}

/// schemars names the Rust type in `format`, which becomes that type's limits here.
fn number(kind: &str, keywords: &mut Map<String, Value>) -> Converted {
    let format = keywords.remove("format");
    Ok(match format.as_ref().and_then(Value::as_str).unwrap_or(kind) {
        "int8" => i8::SHAPE,
        "int16" => i16::SHAPE,
        "int32" => i32::SHAPE,
        "int64" | "int" => i64::SHAPE,
        "int128" | "integer" => i128::SHAPE,
        "uint8" => u8::SHAPE,
        "uint16" => u16::SHAPE,
        "uint32" => u32::SHAPE,
        "uint64" | "uint128" | "uint" => u64::SHAPE,
        "float" => f32::SHAPE,
        "double" | "number" => f64::SHAPE,
        other => return Err(format!("the format `{other}` would be published but not enforced")),
    })
}

fn choice(values: &[Value]) -> Converted {
    let names = values.iter().filter(|value| !value.is_null()).map(|value| match value {
        Value::String(name) => Ok(constant(text(name))),
        other => Err(format!("only strings can be listed as allowed values, not `{other}`")),
    });
    let shape = Shape::choice(names.collect::<Converted<Vec<_>>>()?.leak());
    Ok(if values.contains(&Value::Null) { shape.optional() } else { shape })
}

fn constant(name: &'static str) -> Variant {
    Variant { name, aliases: &[], doc: "", shape: &Shape::NULL }
}

fn limit(value: &Value) -> Option<Number> {
    let number = value.as_number()?;
    let float = || Some(Number::Float(number.as_f64()?, text(&number.to_string())));
    number.as_i128().map(Number::Whole).or_else(float)
}

fn literal(value: &Value) -> Option<Literal> {
    match value {
        Value::Bool(value) => Some(Literal::Bool(*value)),
        Value::String(value) => Some(Literal::Text(text(value))),
        Value::Array(items) if items.is_empty() => Some(Literal::EmptyList),
        other => limit(other).map(Literal::Number),
    }
}

/// The items of an array, or a lone value as the only item.
fn list(value: Option<Value>) -> Vec<Value> {
    match value {
        Some(Value::Array(items)) => items,
        other => other.into_iter().collect(),
    }
}

fn escaped(doc: Option<&Value>) -> &'static str {
    let quoted = doc.filter(|doc| doc.is_string()).map(Value::to_string);
    quoted.map_or("", |quoted| text(&quoted[1..quoted.len() - 1]))
}

fn text(text: &str) -> &'static str {
    text.to_owned().leak()
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
