//! One field of a struct, or one parameter of a function.

use std::marker::PhantomData;

use serde_json::Value;

use super::bounds::{Number, SAFE_INTEGER};
use super::mistake::{Mistake, attempt, ensure};
use super::null::Null;
use super::rules::SECRET_HEADER;
use super::text::{char_count, is_word, same};
use super::tree::{Field, Holds, Kind, Literal, Presence, Select, Shape};

/// Tells const code whether a type is an `Option`, or one of an `Option`, also behind an alias.
/// An inherent const wins over the one of [`NotAnOption`].
pub struct Optionality<T>(PhantomData<T>);

impl<T> Optionality<Option<T>> {
    pub const IS_OPTION: bool = true;
}

impl<T> Optionality<Option<Option<T>>> {
    pub const IS_NESTED: bool = true;
}

pub trait NotAnOption {
    const IS_OPTION: bool = false;
    const IS_NESTED: bool = false;
}

impl<T> NotAnOption for Optionality<T> {}

type Built = Result<Field, Mistake>;

const BAD_KEY: [&str; 2] = [
    "some hosts refuse the key `",
    "`; rename it to 1 to 64 of the characters A-Z, a-z, 0-9, `_`, `.` and `-`",
];

const fn is_key(key: &str) -> bool {
    key.len() <= 64 && is_word(key, "_.-")
}

pub(super) fn check_key(key: &str) -> Result<(), String> {
    if is_key(key) { Ok(()) } else { Err(BAD_KEY.join(key)) }
}

impl Field {
    pub(crate) const fn unchecked(key: &'static str, shape: Shape) -> Self {
        // serde fills in a plain `Option` that is left out, but not one behind a newtype or a custom
        // deserializer, which always has a check.
        let presence = match shape.named {
            _ if !shape.nullable => Presence::Required,
            Some(newtype) if newtype.shape.nullable => Presence::Nullable,
            _ if shape.checks[0].is_some() => Presence::Nullable,
            _ => Presence::Omissible,
        };
        Self { key, aliases: &[], shape, presence, header: None, flatten: false }
    }

    pub const fn new(key: &'static str, aliases: &'static [&'static str], shape: Shape) -> Built {
        if !matches!(shape.kind, Kind::Context) {
            ensure!(
                !key.is_empty(),
                "this argument has no name; give it a plain one, or `#[mcp(rename = \"…\")]`",
            );
            ensure!(is_key(key), BAD_KEY[0], key, BAD_KEY[1]);
        }
        Ok(Self { aliases, ..Self::unchecked(key, shape) })
    }

    /// A field whose own keys become those of the object around it.
    pub const fn flattened(shape: Shape) -> Built {
        ensure!(
            !shape.nullable,
            "a flattened `Option` hides mistakes in its fields; make the fields optional instead",
        );
        ensure!(!shape.secret, "a flattened value cannot be `secret`; mark its fields instead");
        match shape.kind {
            Kind::Object { .. }
            | Kind::Bridged(_)
            | Kind::Union { select: Select::Tag(_) | Select::Key, .. } => {}
            Kind::Map { key, length, .. } => {
                ensure!(
                    !length.is_limited()
                        && matches!(key.kind, Kind::Text(text) if text.is_free() && !text.trim)
                        && !key.secret
                        && key.checks[0].is_none(),
                    "a flattened map shares its object with other keys, so its size and keys take no rules",
                );
            }
            Kind::Union { .. } => {
                return Err(Mistake::of(&[
                    "only an enum with a tag, or with data in every variant, can be flattened; add `#[serde(tag = \"…\")]`",
                ]));
            }
            _ => return shape.misapplied("flatten", "structs, maps and tagged enums"),
        }
        Ok(Self { flatten: true, ..Self::unchecked("", shape) })
    }

    /// What a newtype variant holds, in an enum whose tag is a key of the same object.
    pub const fn beside_tag(shape: Shape) -> Built {
        ensure!(
            matches!(shape.kind, Kind::Object { .. } | Kind::Map { .. } | Kind::Union { .. }),
            "the tag shares an object with this variant's data, which must so be a struct and not recursive; name the field",
        );
        Self::flattened(shape)
    }

    /// The key must be sent even where its value may be null.
    #[must_use]
    pub const fn required(self) -> Self {
        Self { presence: Presence::Required, ..self }
    }

    /// The field with a default that serde fills in.
    #[must_use]
    pub const fn filled(mut self, default: fn() -> Value) -> Self {
        if matches!(self.shape.null, Null::Converted) {
            self.shape.null = Null::Kept;
        }
        Self { presence: Presence::Filled(default), ..self }
    }

    /// The field as its own code reads it: a `deserialize_with` function if `by_function`, else
    /// its type's `Deserialize`. `is_option` and `is_nested` are that type's [`Optionality`].
    #[must_use]
    pub const fn custom(mut self, by_function: bool, is_option: bool, is_nested: bool) -> Self {
        let has_default = matches!(self.presence, Presence::Filled(_));
        let takes_null = self.shape.nullable || matches!(self.shape.kind, Kind::Any);
        if is_nested && by_function {
            // Without a default serde needs the key, and a null in its place would clear.
            if !has_default {
                self.presence = Presence::Required;
            }
            self.shape.nullable = true;
            self.shape.null = Null::Kept;
        } else if is_nested && takes_null {
            self.shape.null = Null::Nested;
        } else if has_default && takes_null && !(is_option && self.shape.nullable) {
            self.shape.null = Null::Kept;
        }
        self
    }

    pub const fn default(self, literal: Literal) -> Built {
        let fits = match (&self.shape.kind, literal) {
            (Kind::Any, _) | (Kind::Bool, Literal::Bool(_)) => true,
            (Kind::Integer(integer), Literal::Number(Number::Whole(value))) => {
                integer.allows(value)
            }
            (Kind::Float(float), Literal::Number(value)) => float.allows(value.value()),
            (Kind::Text(text), Literal::Text(value)) => text.length.allows(char_count(value)),
            (Kind::List { length, .. }, Literal::EmptyList) => length.allows(0),
            (Kind::Choice(variants), Literal::Text(value)) => {
                let mut found = false;
                let mut rest = *variants;
                while let [variant, others @ ..] = rest {
                    found |= same(variant.name, value);
                    rest = others;
                }
                ensure!(found, "the default \"", value, "\" is not a variant's name as it is sent");
                true
            }
            (kind, _) => return Err(attempt!(self.wrong_default(kind))),
        };
        ensure!(fits, "the default is outside this value's own limits; change one of the two");
        ensure!(!self.shape.secret, "a default is published, so a `secret` cannot have one");
        Ok(Self { presence: Presence::Default(literal), ..self })
    }

    const fn wrong_default(&self, kind: &Kind) -> Result<Mistake, Mistake> {
        let form = match kind {
            Kind::Bool => "`true` or `false`",
            Kind::Integer(_) => "a whole number",
            Kind::Float(_) => "a number",
            Kind::Text(_) => "a string",
            Kind::Choice(_) => "a variant's name in quotes",
            Kind::List { .. } => "`[]`",
            _ => return self.shape.misapplied("default", "booleans, numbers, strings and lists"),
        };
        Ok(Mistake::of(&["this default has the wrong type; write ", form]))
    }

    pub const fn header(self, name: &'static str) -> Built {
        ensure!(
            is_word(name, "!#$%&'*+-.^_`|~"),
            "`",
            name,
            "` cannot be part of a header's name; use letters, digits and `-`",
        );
        ensure!(!self.shape.secret, SECRET_HEADER);
        match self.shape.kind {
            Kind::Bool | Kind::Text(_) | Kind::Choice(_) => {}
            Kind::Integer(integer) => {
                ensure!(
                    -SAFE_INTEGER <= integer.min && integer.max <= SAFE_INTEGER,
                    "a `header` integer must stay within ±(2^53 − 1); narrow its range",
                );
            }
            _ => return self.shape.misapplied("header", "strings, integers and booleans"),
        }
        Ok(Self { header: Some(name), shape: self.shape.holding(Holds::HEADER), ..self })
    }
}
