//! What an input looks like: a constant tree that is both published and enforced.
//!
//! `#[derive(ToolInput)]` builds a [`Shape`] from the const functions here, which refuse a wrong
//! declaration while the user's crate compiles. [`schema`] renders the tree as JSON Schema, also
//! at compile time, and [`validate`] walks a request's arguments against it.

pub(crate) mod check;
pub(crate) mod defaults;
mod describe;
mod external;
pub(crate) mod fault;
mod field;
pub(crate) mod form;
pub(crate) mod input;
pub(crate) mod keys;
pub(crate) mod meter;
pub(crate) mod mistake;
mod rules;
pub(crate) mod schema;
pub(crate) mod supplied;
pub(crate) mod text;
pub(crate) mod types;
pub(crate) mod validate;

use std::sync::OnceLock;

pub use toolcast_formats::Format;

pub use self::field::{Field, Literal, NotAnOption, Optionality, Presence};
use self::mistake::{Mistake, attempt};
use crate::json::Json;

/// A type that a tool can take as an argument. Derive it beside `serde::Deserialize`.
///
/// It is implemented for numbers, `bool`, `char`, `String`, `Option`, `Box`, `Arc`, `Vec`,
/// arrays, sets, string-keyed maps and `serde_json::Value`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a tool's input",
    label = "this type does not implement `ToolInput`",
    note = "add `#[derive(serde::Deserialize, toolcast::ToolInput)]` to your own type"
)]
pub trait ToolInput {
    #[doc(hidden)]
    const SHAPE: Shape;

    /// The value as a caller would send it, with null for each part that cannot be told.
    #[doc(hidden)]
    fn as_sent(&self) -> serde_json::Value {
        serde_json::Value::Null
    }
}

/// The largest integer that a JavaScript host passes on without rounding it.
const SAFE_INTEGER: i128 = (1 << 53) - 1;

/// How deep JSON inside a string may be nested, in lenient mode.
const MAX_QUOTED_DEPTH: usize = 32;

/// A test that needs the value's Rust type, or says more than a schema can.
pub type Check = fn(Json<'_>) -> Result<(), check::Refusal>;

#[derive(Clone, Copy)]
pub struct Shape {
    pub(crate) kind: Kind,
    /// Null is a value of this type, and a field of it may be left out.
    pub(crate) nullable: bool,
    pub(crate) null: Null,
    /// Already escaped for a JSON string, like every doc in the tree.
    pub(crate) doc: &'static str,
    pub(crate) secret: bool,
    /// Filled from the front.
    pub(crate) checks: [Option<Check>; 4],
    pub(crate) holds: Holds,
    pub(crate) named: Option<&'static Named>,
    /// About how many bytes a value takes, without the items, text or links within it.
    pub(crate) size: usize,
    /// Whether serde itself refuses an unknown key.
    pub(crate) denies_unknown: bool,
}

/// What null means for a key that may be left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Null {
    /// The same as leaving the key out.
    Absent,
    /// The same, unless the field has a serde default, which the type's own code can tell it from.
    Converted,
    /// `Some(None)`.
    Nested,
    /// Something of its own, to the code that reads it.
    Kept,
}

impl Null {
    pub const fn clears(self) -> bool {
        matches!(self, Self::Nested | Self::Kept)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Any,
    Null,
    Bool,
    Integer(Integer),
    Float(Float),
    Text(Text),
    /// A string that is one of these variants' names.
    Choice(&'static [Variant]),
    List {
        item: &'static Shape,
        length: Length,
        unique: bool,
    },
    Map {
        key: &'static Shape,
        value: &'static Shape,
        length: Length,
    },
    /// `flat` says that every field is simply a key: none is flattened or context.
    Object {
        fields: &'static [&'static Field],
        flat: bool,
    },
    Union {
        select: Select,
        variants: &'static [Variant],
    },
    /// The enclosing type with this [`Named::id`]. A const cannot hold itself, hence the function.
    Link {
        id: &'static str,
        target: &'static (dyn Fn() -> &'static Shape + Sync),
    },
    /// Known only when the server is built, from a schemars schema.
    Bridged(fn() -> Result<(supplied::Schema, Null), String>),
    /// The named parameter of an [`input::Input`] that has the supplied schema at this index.
    Supplied(usize),
    /// A parameter that is not an argument.
    Context,
    /// A type that cannot be an input. The field that uses it reports why, at the user's token.
    Unfit(&'static str),
}

/// How a union's variant is found.
#[derive(Clone, Copy)]
pub enum Select {
    /// By the value of this key.
    Tag(&'static str),
    /// By the object's only key.
    Key,
    /// The first that fits.
    First,
}

#[derive(Clone, Copy)]
pub struct Variant {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub doc: &'static str,
    pub shape: &'static Shape,
    /// For an untagged variant: whether serde builds this one from a value, and not an earlier one.
    pub is_built: Option<Check>,
}

/// A derived type, which a link inside it can point back to.
pub struct Named {
    /// The path of the type, without type arguments.
    pub id: &'static str,
    pub name: &'static str,
    pub generic: bool,
    /// The type as declared, without the rules of the field that holds it.
    pub shape: Shape,
}

/// What occurs anywhere within a shape, so that nobody has to search it.
#[derive(Clone, Copy)]
pub(crate) struct Holds(u8);

impl Holds {
    pub const NOTHING: Self = Self(0);
    pub const SECRET: Self = Self(1);
    pub const HEADER: Self = Self(2);
    pub const LINK: Self = Self(4);
    pub const HANDLE: Self = Self(8);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Integer {
    /// The limits that are enforced.
    pub min: i128,
    pub max: i128,
    /// Which of them an author chose, and so are worth a model's attention.
    pub stated: (bool, bool),
    /// What the Rust type can hold.
    pub capacity: (i128, i128),
    pub nonzero: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Float {
    pub min: Option<Number>,
    pub max: Option<Number>,
    /// The largest magnitude that the Rust type can hold.
    pub capacity: f64,
}

/// A limit or default. A float brings its text, because const code cannot format one.
#[derive(Clone, Copy)]
pub enum Number {
    Whole(i128),
    Float(f64, &'static str),
}

impl Number {
    #[expect(clippy::cast_precision_loss, reason = "it is compared with floats")]
    pub(crate) const fn value(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Float(float, _) => float,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Text {
    pub length: Length,
    pub pattern: Option<Pattern>,
    pub format: Option<Format>,
    pub trim: bool,
    /// Turns valid text into the spelling that the Rust type's `Deserialize` reads.
    pub respell: Option<fn(&str) -> String>,
}

impl Text {
    pub const ANY: Self =
        Self { length: Length::ANY, pattern: None, format: None, trim: false, respell: None };
}

#[derive(Clone, Copy)]
pub struct Pattern {
    pub source: &'static str,
    pub compiled: &'static Compiled,
}

/// Where a pattern is kept once it has been used.
pub type Compiled = OnceLock<toolcast_formats::Pattern>;

#[derive(Clone, Copy)]
pub(crate) struct Length {
    pub min: usize,
    pub max: usize,
}

impl Length {
    pub const ANY: Self = Self { min: 0, max: usize::MAX };

    pub const fn exactly(len: usize) -> Self {
        Self { min: len, max: len }
    }

    pub const fn is_limited(self) -> bool {
        self.min > 0 || self.max < usize::MAX
    }

    pub const fn allows(self, len: usize) -> bool {
        self.min <= len && len <= self.max
    }

    #[inline]
    pub fn allows_text(self, text: &str) -> bool {
        // A character takes one to four bytes, so the byte length usually settles it.
        let surely_fits = text.len() <= self.max && text.len().div_ceil(4) >= self.min;
        surely_fits || self.allows(text.chars().count())
    }
}

impl Default for Length {
    fn default() -> Self {
        Self::ANY
    }
}

impl Shape {
    pub const NULL: Self = Self::of(Kind::Null);
    pub(crate) const ANY: Self = Self::of(Kind::Any);
    pub(crate) const TEXT: Self = Self::of(Kind::Text(Text::ANY));
    pub(crate) const CONTEXT: Self = Self::of(Kind::Context);

    pub(crate) const fn of(kind: Kind) -> Self {
        Self {
            kind,
            nullable: false,
            null: Null::Absent,
            doc: "",
            secret: false,
            checks: [None; 4],
            holds: Holds::NOTHING,
            named: None,
            size: match kind {
                Kind::Null | Kind::Bool | Kind::Choice(_) => 1,
                Kind::Integer(Integer { capacity: (least, most), .. }) => {
                    (most.abs_diff(least).ilog2() as usize + 1).div_ceil(8)
                }
                Kind::Float(_) | Kind::Link { .. } | Kind::Union { .. } => 8,
                Kind::Text(_) | Kind::List { .. } | Kind::Map { .. } => 24 + meter::ALLOCATION,
                _ => meter::VALUE,
            },
            denies_unknown: false,
        }
    }

    pub(crate) const fn integer(least: i128, most: i128, nonzero: bool) -> Self {
        let min = if least < -SAFE_INTEGER { -SAFE_INTEGER } else { least };
        let max = if most > SAFE_INTEGER { SAFE_INTEGER } else { most };
        let (stated, capacity) = ((least == 1, false), (least, most));
        Self::of(Kind::Integer(Integer { min, max, stated, capacity, nonzero }))
    }

    pub(crate) const fn float(capacity: f64) -> Self {
        Self::of(Kind::Float(Float { min: None, max: None, capacity }))
    }

    pub const fn choice(variants: &'static [Variant]) -> Self {
        Self::of(Kind::Choice(variants))
    }

    pub(crate) const fn list(item: &'static Self, length: Length, unique: bool) -> Self {
        Self::of(Kind::List { item, length, unique }).around(item)
    }

    pub(crate) const fn map(key: &'static Self, value: &'static Self) -> Self {
        if key.nullable || !matches!(key.kind, Kind::Text(_) | Kind::Choice(_)) {
            return Self::of(Kind::Unfit(
                "a map's keys must be strings in JSON; use `String` keys or a list of structs",
            ));
        }
        Self::of(Kind::Map { key, value, length: Length::ANY }).around(key).around(value)
    }

    /// An object of these fields. [`keys::Keys`] checks that their keys do not collide.
    pub const fn object(fields: &'static [&'static Field]) -> Self {
        let mut flat = true;
        let mut holds = Holds::NOTHING;
        let mut size = 0;
        let mut rest = fields;
        while let [field, others @ ..] = rest {
            flat &= !field.flatten && !matches!(field.shape.kind, Kind::Context);
            holds = holds.and(field.shape.holds);
            size += field.shape.size;
            // A key that is filled in takes two nodes that the message did not have.
            if let Presence::Default(_) | Presence::Nullable = field.presence {
                size += 2 * size_of::<crate::json::Node<'_>>();
            }
            rest = others;
        }
        Self { size, ..Self::of(Kind::Object { fields, flat }).holding(holds) }
    }

    #[must_use]
    pub const fn denying_unknown(self) -> Self {
        Self { denies_unknown: true, ..self }
    }

    pub const fn union(select: Select, variants: &'static [Variant]) -> Self {
        let (mut shape, mut rest) = (Self::of(Kind::Union { select, variants }), variants);
        while let [variant, others @ ..] = rest {
            shape = shape.around(variant.shape);
            if variant.shape.size > shape.size {
                shape.size = variant.shape.size;
            }
            rest = others;
        }
        shape
    }

    /// A derived type's shape. One without a doc of its own keeps that of the type it wraps.
    pub const fn named(named: &'static Named) -> Self {
        Self { named: Some(named), ..named.shape }
    }

    #[must_use]
    pub const fn doc(self, doc: &'static str) -> Self {
        if doc.is_empty() { self } else { Self { doc, ..self } }
    }

    pub(crate) const fn optional(self) -> Self {
        let null = if self.nullable { Null::Nested } else { Null::Absent };
        Self { nullable: true, null, ..self }
    }

    /// The shape as that of a type which serde makes `from` it.
    #[must_use]
    pub const fn converted(mut self) -> Self {
        if self.nullable && !self.null.clears() {
            self.null = Null::Converted;
        }
        self
    }

    pub(crate) const fn holding(self, holds: Holds) -> Self {
        Self { holds: self.holds.and(holds), ..self }
    }

    /// Takes on what a list, map or union inherits from a shape inside it.
    const fn around(self, inner: &Self) -> Self {
        if inner.holds.any(Holds::HEADER) {
            return Self::of(Kind::Unfit(
                "a `header` cannot be inside a list, map or enum; move it to a parameter or a plain struct",
            ));
        }
        if let Kind::Unfit(_) = inner.kind { *inner } else { self.holding(inner.holds) }
    }

    /// The shape itself, unless its type cannot be an input.
    pub const fn fit(self) -> Result<Self, Mistake> {
        match self.kind {
            Kind::Unfit(why) => Err(Mistake::of(&[why])),
            _ => Ok(self),
        }
    }

    /// The shape of the type `id`, unless a value could be that type again without being any smaller.
    pub const fn grounded(self, id: &str) -> Result<Self, Mistake> {
        match self.kind {
            Kind::Link { id: target, .. } if text::same(target, id) => Err(Mistake::of(&[
                "this type can be just itself again, which no reader gets out of; put the recursion under a key or in a list",
            ])),
            Kind::Union { select: Select::First, mut variants } => {
                while let [variant, others @ ..] = variants {
                    attempt!(variant.shape.grounded(id));
                    variants = others;
                }
                Ok(self)
            }
            _ => Ok(self),
        }
    }

    /// Whether a secret may be anywhere within. A link does not know what its target holds.
    pub(crate) const fn may_hold_secret(&self) -> bool {
        self.holds.any(Holds::SECRET.and(Holds::LINK))
    }

    /// The shape as the stated wire type of a custom deserializer, which reads it as it was sent.
    #[must_use]
    pub const fn wire(mut self) -> Self {
        if let Kind::Text(text) = &mut self.kind
            && text.respell.take().is_some()
        {
            self.checks = [None; 4];
        }
        self
    }

    /// Whether anything within says more than its type's JSON form.
    pub(crate) fn has_rules(&self) -> bool {
        describe::has_limits(self)
            || self.checks[0].is_some()
            || match self.kind {
                Kind::List { item, .. } => item.has_rules(),
                Kind::Map { key, value, .. } => key.has_rules() || value.has_rules(),
                Kind::Object { fields, .. } => fields.iter().any(|field| field.shape.has_rules()),
                Kind::Link { .. } => true,
                _ => false,
            }
    }

    /// Visits every field at any depth, without following links.
    pub(crate) fn try_for_each_field<E>(
        &self,
        visit: &mut impl FnMut(&'static Field) -> Result<(), E>,
    ) -> Result<(), E> {
        match self.kind {
            Kind::List { item, .. } | Kind::Map { value: item, .. } => {
                item.try_for_each_field(visit)
            }
            Kind::Union { variants, .. } => {
                variants.iter().try_for_each(|variant| variant.shape.try_for_each_field(visit))
            }
            Kind::Object { fields, .. } => fields.iter().try_for_each(|field| {
                visit(field)?;
                field.shape.try_for_each_field(visit)
            }),
            _ => Ok(()),
        }
    }

    /// The shape that a link stands for.
    pub(crate) fn resolved(&self) -> &Self {
        match self.kind {
            Kind::Link { target, .. } => target(),
            _ => self,
        }
    }
}

impl Variant {
    /// The variant that an object names, by its tag or by a key.
    pub(crate) fn of(
        select: Select,
        variants: &'static [Self],
        object: Json<'_>,
    ) -> Option<&'static Self> {
        match select {
            Select::Tag(tag) => Self::find(variants, object.get(tag)?.as_str()?),
            Select::Key => object.members().find_map(|(key, _)| Self::find(variants, key)),
            Select::First => None,
        }
    }

    pub(crate) fn find(variants: &'static [Self], name: &str) -> Option<&'static Self> {
        variants.iter().find(|variant| variant.name == name || variant.aliases.contains(&name))
    }
}
