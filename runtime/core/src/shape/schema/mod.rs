//! Renders a shape as JSON Schema, in keywords that mean the same in draft 7 and 2020-12.

mod recursion;

use super::bounds::{Length, Number};
use super::describe::{self, describe, has_limits};
use super::keys::Keys;
use super::mistake::Mistake;
use super::text::Writer;
use super::tree::{Field, Kind, Literal, Named, Presence, Select, Shape, Variant};

/// The keywords for a value of any type. Hosts mishandle `true` and `{}`.
const ANY: &str =
    r#""type":["object","array","string","number","boolean","null"],"properties":{},"items":{}"#;

/// The same, for schemas that are put together at run time.
pub(crate) fn any_value() -> serde_json::Map<String, serde_json::Value> {
    serde_json::from_str(&format!("{{{ANY}}}")).unwrap_or_default()
}

/// What is said of a key whose null is not the same as leaving it out.
pub(super) const NULL_CLEARS: &str = "Sending null clears it.";

/// How many bytes the schema of this object takes.
pub const fn schema_len(object: &Shape) -> Result<usize, Mistake> {
    write(object, false, &mut [])
}

/// The schema of this object, where `N` came from [`schema_len`].
pub const fn schema_bytes<const N: usize>(object: &Shape) -> [u8; N] {
    let mut bytes = [0; N];
    let _measured_before = write(object, false, &mut bytes);
    bytes
}

/// The schema at run time. With `aliases`, it also lists the names that are accepted and never published.
pub(crate) fn schema_string(object: &Shape, aliases: bool) -> Result<String, Mistake> {
    let mut bytes = vec![0; write(object, aliases, &mut [])?];
    write(object, aliases, &mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

const fn write(object: &Shape, aliases: bool, buffer: &mut [u8]) -> Result<usize, Mistake> {
    let out = Writer::json(buffer);
    let mut renderer =
        Renderer { out, aliases, defs: [None; MAX_DEFS], scope: None, mistake: None };
    renderer.out.put("{");
    renderer.keywords(object);
    renderer.definitions();
    renderer.out.put("}");
    match renderer.mistake {
        Some(mistake) => Err(mistake),
        None => Ok(renderer.out.len()),
    }
}

struct Renderer<'a> {
    out: Writer<'a>,
    aliases: bool,
    defs: [Option<Def>; MAX_DEFS],
    scope: Option<usize>,
    mistake: Option<Mistake>,
}

impl Renderer<'_> {
    const fn property(&mut self, field: &Field) {
        self.out.put("\"");
        self.out.put(field.key);
        let is_required = matches!(field.presence, Presence::Required);
        if field.shape.nullable && is_required && !field.shape.null.clears() {
            self.out.put("\":");
            return self.value(&field.shape);
        }
        let spells_null = field.shape.nullable && field.shape.null.clears();
        self.out.put(if spells_null { r#"":{"anyOf":[{"# } else { "\":{" });
        self.keywords(&field.shape);
        self.out.put(if spells_null { r#"},{"type":"null"}]"# } else { "" });
        let default =
            if let Presence::Default(value) = field.presence { Some(value) } else { None };
        self.description(&field.shape, Some(field));
        if let Some(default) = default {
            self.out.put(r#","default":"#);
            match default {
                Literal::Text(text) => self.out.put_quoted(text),
                other => describe::literal(other, &mut self.out),
            }
        }
        if self.aliases && !field.aliases.is_empty() {
            self.out.put(r#","x-aliases":["#);
            self.names(field.aliases);
            self.out.put("]");
        }
        if let Some(header) = field.header {
            self.out.put(r#","x-mcp-header":"#);
            self.out.put_quoted(header);
        }
        self.out.put("}");
    }

    /// A schema for a place that cannot be left out, so that there null has to be spelt out.
    const fn value(&mut self, shape: &Shape) {
        self.out.put(if shape.nullable { r#"{"anyOf":[{"# } else { "{" });
        self.keywords(shape);
        self.description(shape, None);
        self.out.put(if shape.nullable { r#"},{"type":"null"}]}"# } else { "}" });
    }

    const fn keywords(&mut self, shape: &Shape) {
        let outer = self.scope;
        self.enter(shape);
        match &shape.kind {
            Kind::Null => self.out.put(r#""type":"null""#),
            Kind::Bool => self.out.put(r#""type":"boolean""#),
            Kind::Integer(integer) => {
                self.out.put(r#""type":"integer""#);
                self.limit("minimum", Some(Number::Whole(integer.min)));
                self.limit("maximum", Some(Number::Whole(integer.max)));
                self.out.put(if integer.nonzero { r#","not":{"const":0}"# } else { "" });
            }
            Kind::Float(float) => {
                self.out.put(r#""type":"number""#);
                self.limit("minimum", float.min);
                self.limit("maximum", float.max);
            }
            Kind::Text(text) => {
                self.out.put(r#""type":"string""#);
                self.out.put(if text.base64 { r#","contentEncoding":"base64""# } else { "" });
                self.length("minLength", "maxLength", text.characters());
                if let Some(pattern) = text.pattern {
                    self.out.put(r#","pattern":"#);
                    self.out.put_quoted(pattern.source);
                }
                if let Some(format) = text.format {
                    self.out.put(r#","format":"#);
                    self.out.put_quoted(format.name());
                }
            }
            Kind::Choice(variants) => self.choice(variants),
            Kind::List { item, length, unique } => {
                self.out.put(r#""type":"array","items":"#);
                self.value(item);
                self.length("minItems", "maxItems", *length);
                self.out.put(if *unique { r#","uniqueItems":true"# } else { "" });
            }
            Kind::Map { key, value, length } => {
                self.out.put(r#""type":"object","properties":{},"additionalProperties":"#);
                self.value(value);
                self.length("minProperties", "maxProperties", *length);
                if !matches!(key.kind, Kind::Text(text) if text.is_free()) {
                    self.out.put(r#","propertyNames":"#);
                    self.value(key);
                }
            }
            Kind::Object { fields, flat: true } => self.object(fields, None),
            Kind::Object { .. } => self.keys(&Keys::of(shape)),
            Kind::Union { select, variants } => self.union(*select, variants, None),
            Kind::Link { id, .. } => self.link(id),
            Kind::Any | Kind::Bridged(_) | Kind::Supplied(_) | Kind::Context | Kind::Unfit(_) => {
                self.out.put(ANY);
            }
        }
        self.scope = outer;
    }

    const fn choice(&mut self, mut variants: &[Variant]) {
        self.out.put(r#""type":"string","enum":["#);
        while let [variant, others @ ..] = variants {
            self.out.put_quoted(variant.name);
            if self.aliases {
                self.comma(variant.aliases);
                self.names(variant.aliases);
            }
            self.comma(others);
            variants = others;
        }
        self.out.put("]");
    }

    const fn names(&mut self, mut names: &[&str]) {
        while let [name, others @ ..] = names {
            self.out.put_quoted(name);
            self.comma(others);
            names = others;
        }
    }

    const fn keys(&mut self, keys: &Keys) {
        match keys.union {
            Some((select, variants)) => self.union(select, variants, Some(keys)),
            None => self.object(keys.fields(), keys.rest),
        }
    }

    const fn object(&mut self, fields: &[&Field], rest: Option<&Shape>) {
        self.out.put(r#""type":"object","properties":{"#);
        let mut remaining = fields;
        while let [field, others @ ..] = remaining {
            self.property(field);
            self.comma(others);
            remaining = others;
        }
        self.out.put("}");
        let mut any_required = false;
        let mut remaining = fields;
        while let [field, others @ ..] = remaining {
            if let Presence::Required = field.presence {
                self.out.put(if any_required { ",\"" } else { r#","required":[""# });
                self.out.put(field.key);
                self.out.put("\"");
                any_required = true;
            }
            remaining = others;
        }
        self.out.put(if any_required { "]" } else { "" });
        self.out.put(r#","additionalProperties":"#);
        match rest {
            Some(rest) => self.value(rest),
            None => self.out.put("false"),
        }
    }

    /// A flattened enum repeats the `shared` keys in each variant, so that each can be closed.
    const fn union(&mut self, select: Select, mut variants: &[Variant], shared: Option<&Keys>) {
        if !matches!(select, Select::First) {
            self.out.put(r#""type":"object","properties":{},"#);
        }
        self.out.put(r#""anyOf":["#);
        while let [variant, others @ ..] = variants {
            if let Some(shared) = shared {
                let mut keys = *shared;
                let outer = self.scope;
                keys.choose(variant);
                self.enter(variant.shape);
                self.out.put("{");
                self.keys(&keys);
                self.description(variant.shape, None);
                self.out.put("}");
                self.scope = outer;
            } else {
                self.value(variant.shape);
            }
            self.comma(others);
            variants = others;
        }
        self.out.put("]");
    }

    /// The doc, each documented variant, and again the limits and default, which some hosts strip.
    const fn description(&mut self, shape: &Shape, field: Option<&Field>) {
        let mut before = None;
        if !shape.doc.is_empty() {
            self.sentence(&mut before, shape.doc);
        }
        let mut variants = if let Kind::Choice(variants) = shape.kind { variants } else { &[] };
        while let [variant, others @ ..] = variants {
            if !variant.doc.is_empty() {
                self.sentence(&mut before, "");
                describe::quoted(variant.name, &mut self.out);
                self.out.put(": ");
                self.out.put(variant.doc);
                before = Some(variant.doc);
            }
            variants = others;
        }
        if has_limits(shape) {
            self.sentence(&mut before, "Must be ");
            describe(shape, false, &mut self.out);
            let ends_in_pattern = matches!(shape.kind, Kind::Text(text) if text.pattern.is_some());
            self.out.put(if ends_in_pattern { "" } else { "." });
        }
        if field.is_some() && shape.null.clears() {
            self.sentence(&mut before, NULL_CLEARS);
        }
        if let Some(Field { presence: Presence::Default(default), .. }) = field {
            self.sentence(&mut before, "Default: ");
            describe::literal(*default, &mut self.out);
            self.out.put(".");
        }
        self.out.put(if before.is_some() { "\"" } else { "" });
    }

    /// Begins a sentence. An author's text `before` it may lack its full stop.
    const fn sentence(&mut self, before: &mut Option<&'static str>, start: &'static str) {
        self.out.put(match *before {
            None => r#","description":""#,
            Some(text) if matches!(text.as_bytes(), [.., last] if last.is_ascii_alphanumeric()) => {
                ". "
            }
            Some(_) => " ",
        });
        self.out.put(start);
        *before = Some(start);
    }

    const fn limit(&mut self, keyword: &str, limit: Option<Number>) {
        if let Some(limit) = limit {
            self.out.put(",\"");
            self.out.put(keyword);
            self.out.put("\":");
            self.out.put_number(limit);
        }
    }

    const fn length(&mut self, min: &str, max: &str, length: Length) {
        if length.min > 0 {
            self.limit(min, Some(Number::Whole(length.min as i128)));
        }
        if length.max < usize::MAX {
            self.limit(max, Some(Number::Whole(length.max as i128)));
        }
    }

    const fn comma<T>(&mut self, others: &[T]) {
        if !others.is_empty() {
            self.out.put(",");
        }
    }
}

const MAX_DEFS: usize = 32;

/// An entry of `$defs`: a type that something inside it links back to.
#[derive(Clone, Copy)]
struct Def {
    named: &'static Named,
    /// The entry that encloses this one. A link means the nearest enclosing type of its name.
    outer: Option<usize>,
}
