//! The keys of an object, once its flattened fields are opened up.

use super::mistake::{Mistake, attempt, ensure};
use super::text::same;
use super::tree::{Field, Holds, Kind, Select, Shape, Variant};
use crate::json::{Json, Tape};

/// The validator tracks the keys that it has seen in one `u128`.
const MAX_KEYS: usize = 128;
static PLACEHOLDER: Field = Field::unchecked("", Shape::NULL);

#[derive(Clone, Copy)]
pub struct Keys {
    fields: [&'static Field; MAX_KEYS],
    len: usize,
    /// The value of a flattened map, which takes every other key.
    pub(crate) rest: Option<&'static Shape>,
    /// A flattened enum, whose keys depend on the variant.
    pub(crate) union: Option<(Select, &'static [Variant])>,
    /// Whether serde leaves the keys of a flattened field here for the next one to read again.
    rereads: bool,
}

impl Keys {
    pub const NONE: Self =
        Self { fields: [&PLACEHOLDER; MAX_KEYS], len: 0, rest: None, union: None, rereads: false };

    /// The keys of an object shape, which were checked when it was declared.
    pub(crate) const fn of(object: &Shape) -> Self {
        let mut keys = Self::NONE;
        keys.open(object);
        keys
    }

    pub(crate) const fn fields(&self) -> &[&'static Field] {
        self.fields.split_at(if self.len < MAX_KEYS { self.len } else { MAX_KEYS }).0
    }

    pub(crate) fn field(&self, key: &str) -> Option<&'static Field> {
        self.fields().iter().copied().find(|field| field.answers_to(key))
    }

    /// Puts one variant's keys in the place of the flattened enum.
    pub(crate) const fn choose(&mut self, variant: &Variant) {
        self.union = None;
        self.open(variant.shape);
    }

    const fn open(&mut self, shape: &Shape) {
        match shape.kind {
            Kind::Object { mut fields, .. } => {
                while let [field, others @ ..] = fields {
                    self.add(field);
                    fields = others;
                }
            }
            Kind::Map { value, .. } => self.rest = Some(value),
            Kind::Union { select, variants } => self.union = Some((select, variants)),
            _ => {}
        }
    }

    const fn add(&mut self, field: &'static Field) {
        if field.flatten {
            self.open(&field.shape);
        } else if !matches!(field.shape.kind, Kind::Context) {
            if self.len < MAX_KEYS {
                self.fields[self.len] = field;
            }
            self.len += 1;
        }
    }

    /// Adds a field, unless it collides with those before it.
    pub const fn with(mut self, field: &'static Field) -> Result<Self, Mistake> {
        let mut added = Self::NONE;
        added.add(field);
        attempt!(self.admits(&added));
        if field.flatten {
            ensure!(
                self.rest.is_none() && !(self.rereads && added.rest.is_some()),
                "serde would also give a flattened map the keys of this other flattened field; put the map last, after plain structs only",
            );
            self.rereads |= !matches!(field.shape.kind, Kind::Object { flat: true, .. });
        }
        if let Some((_, variants)) = added.union {
            attempt!(self.admits_each(variants));
        }
        if let Some((_, variants)) = self.union {
            attempt!(Self::admits_each(&added, variants));
        }
        self.add(field);
        Ok(self)
    }

    /// Adds a function's parameter. Hosts need those to form one plain object.
    pub const fn with_parameter(self, field: &'static Field) -> Result<Self, Mistake> {
        let keys = attempt!(self.with(field));
        ensure!(
            keys.union.is_none(),
            "hosts refuse arguments that are not one plain object; take this enum as a named parameter, without `flatten`",
        );
        Ok(keys)
    }

    const fn admits_each(&self, mut variants: &[Variant]) -> Result<(), Mistake> {
        while let [variant, others @ ..] = variants {
            let keys = Self::of(variant.shape);
            ensure!(keys.union.is_none(), ONE_ENUM);
            attempt!(self.admits(&keys));
            variants = others;
        }
        Ok(())
    }

    const fn admits(&self, added: &Self) -> Result<(), Mistake> {
        ensure!(self.len + added.len <= MAX_KEYS, "an object takes at most 128 keys; nest some");
        ensure!(self.union.is_none() || added.union.is_none(), ONE_ENUM);
        let mut newcomers = added.fields();
        while let [new, more @ ..] = newcomers {
            let mut earlier = self.fields();
            while let [old, others @ ..] = earlier {
                attempt!(distinct(old, new));
                earlier = others;
            }
            newcomers = more;
        }
        Ok(())
    }
}

impl Field {
    /// How many keys the field stands for.
    pub(super) fn key_count(&'static self) -> usize {
        let mut keys = Keys::NONE;
        keys.add(self);
        keys.len
    }
}

const ONE_ENUM: &str = "an object takes one flattened enum; nest the other under a key";

const fn distinct(old: &Field, new: &Field) -> Result<(), Mistake> {
    let mut name = new.key;
    let mut aliases = new.aliases;
    loop {
        ensure!(!is_called(old, name), "the key `", name, "` is used twice; rename one of the two");
        let [alias, others @ ..] = aliases else { break };
        (name, aliases) = (alias, others);
    }
    if old.shape.holds.any(Holds::HEADER) && new.shape.holds.any(Holds::HEADER) {
        attempt!(distinct_headers(old, new));
    }
    Ok(())
}

const fn is_called(field: &Field, name: &str) -> bool {
    let mut found = same(field.key, name);
    let mut aliases = field.aliases;
    while let [alias, others @ ..] = aliases {
        found |= same(alias, name);
        aliases = others;
    }
    found
}

/// Compares every header within one field with every header within the other.
const fn distinct_headers(one: &Field, other: &Field) -> Result<(), Mistake> {
    match (one.header, other.header, one.shape.kind) {
        (Some(left), Some(right), _) => {
            ensure!(
                !left.eq_ignore_ascii_case(right),
                "the header `",
                right,
                "` is used twice, whatever its case; rename one of the two",
            );
        }
        (Some(_), None, _) => return distinct_headers(other, one),
        (None, _, Kind::Object { mut fields, .. }) => {
            while let [inner, others @ ..] = fields {
                attempt!(distinct_headers(inner, other));
                fields = others;
            }
        }
        (None, ..) => {}
    }
    Ok(())
}

/// Reads the members of a valid `object` that belong to one of its flattened fields.
pub(crate) fn with_part<R>(
    object: &Shape,
    flattened: &Shape,
    whole: Json<'_>,
    read: impl FnOnce(Json<'_>) -> R,
) -> R {
    let all = Keys::of(object);
    let own = Keys::of(flattened);
    let takes_the_rest = own.rest.is_some() || own.union.is_some();
    let owns = |key: &str| own.field(key).is_some() || (takes_the_rest && all.field(key).is_none());
    with_members(whole, owns, read)
}

/// Reads the object of those members of `whole` that a flattened field `owns`.
pub(super) fn with_members<R>(
    whole: Json<'_>,
    owns: impl Fn(&str) -> bool,
    read: impl FnOnce(Json<'_>) -> R,
) -> R {
    if whole.members().all(|(key, _)| owns(key)) {
        return read(whole);
    }
    read(Tape::object(whole.members().filter(|(key, _)| owns(key))).root())
}
