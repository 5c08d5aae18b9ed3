//! The nodes of a shape.

use serde_json::Value;

use super::bounds::{Float, Integer, Length, Number, Text};
use super::check;
use super::null::Null;
use super::probe::{Names, Step};
use crate::json::Json;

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
    Bridged(Bridge),
    /// The named parameter of an `Input` that has the supplied schema at this index.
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
    pub const BYTES: Self = Self(16);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }
}

#[derive(Clone, Copy)]
pub struct Field {
    pub(crate) key: &'static str,
    pub(crate) aliases: &'static [&'static str],
    pub(crate) shape: Shape,
    pub(crate) presence: Presence,
    /// The name that follows `Mcp-Param-`.
    pub(crate) header: Option<&'static str>,
    /// Its own fields stand in its place.
    pub(crate) flatten: bool,
}

/// What happens when the key is left out.
#[derive(Clone, Copy)]
pub enum Presence {
    Required,
    /// It is read as null.
    Nullable,
    /// It stays out, and serde fills it in.
    Omissible,
    /// The same, with serde's default, which the function gives as it would be sent.
    Filled(fn() -> Value),
    Default(Literal),
}

#[derive(Clone, Copy)]
pub enum Literal {
    Bool(bool),
    Number(Number),
    Text(&'static str),
    EmptyList,
}

/// A type that describes itself through schemars.
#[derive(Clone, Copy)]
pub(crate) struct Bridge {
    pub schema: fn() -> Value,
    /// What null means as the whole value, and at a path within it.
    pub null: fn() -> Null,
    pub null_at: fn(&[Step]) -> Null,
    pub tolerance: Option<Tolerance>,
}

/// For a type that is to go on taking what its `Deserialize` does.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    /// Its aliases at a path.
    pub names_at: fn(&[Step]) -> Names,
    pub takes: fn(Json<'_>) -> bool,
}

impl Field {
    pub(crate) fn answers_to(&self, key: &str) -> bool {
        self.key == key || self.aliases.contains(&key)
    }
}

impl Shape {
    /// Whether a secret may be anywhere within. A link does not know what its target holds.
    pub(crate) const fn may_hold_secret(&self) -> bool {
        self.holds.any(Holds::SECRET.and(Holds::LINK))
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
    fn as_sent(&self) -> Value {
        Value::Null
    }
}
