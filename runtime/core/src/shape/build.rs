//! Makes shapes, in const code.

use super::bounds::{Float, Integer, Length, SAFE_INTEGER, Text};
use super::mistake::{Mistake, attempt};
use super::null::Null;
use super::tree::{Field, Holds, Kind, Named, Presence, Select, Shape, Variant};
use super::{meter, text};

impl Shape {
    pub const NULL: Self = Self::of(Kind::Null);
    pub(crate) const ANY: Self = Self::of(Kind::Any);
    pub(crate) const TEXT: Self = Self::of(Kind::Text(Text::ANY));
    pub(crate) const BASE64: Self =
        Self::of(Kind::Text(Text { base64: true, ..Text::ANY })).holding(Holds::BYTES);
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
        let stated = (least == 1, false);
        let capacity = (least, most);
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

    /// An object of these fields. [`Keys`](super::keys::Keys) checks that their keys do not collide.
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
        let mut shape = Self::of(Kind::Union { select, variants });
        let mut rest = variants;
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
}
