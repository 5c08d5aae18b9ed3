//! Asks a type's `Deserialize` about one place within it, by leading it there and looking at what
//! it wants to build. serde buffers what is flattened or in an enum with a tag, so the probe does
//! not get into those.

use std::any::type_name;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem::discriminant;

use serde::de::value::{Error, MapAccessDeserializer, StrDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor,
};

use super::null::Null;

pub(crate) enum Step {
    Key(String),
    Item,
}

/// The names of each field or variant: the one that is published, and its aliases.
pub(crate) type Names = Vec<Vec<&'static str>>;

/// What null means for the field at the end of `path`. One that is not reached is a plain `Option`.
pub(super) fn null_at<T: DeserializeOwned>(path: &[Step]) -> Null {
    ask::<T>(path, None).null.get().unwrap_or(Null::Absent)
}

/// The names that the struct or enum at the end of `path` knows.
pub(super) fn names_at<T: DeserializeOwned>(path: &[Step]) -> Names {
    let mut by_meaning = BTreeMap::<_, Vec<_>>::new();
    for name in ask::<T>(path, None).names.get() {
        if let Some(meaning) = ask::<T>(path, Some(name)).meaning.get() {
            by_meaning.entry(meaning).or_default().push(*name);
        }
    }
    by_meaning.into_values().collect()
}

fn ask<T: DeserializeOwned>(path: &[Step], name: Option<&'static str>) -> Found {
    let found = Found::default();
    let _never_built = T::deserialize(Probe { path, name, found: &found });
    found
}

#[derive(Default)]
struct Found {
    null: Cell<Option<Null>>,
    names: Cell<&'static [&'static str]>,
    /// Tells apart the fields or variants that names are read as.
    meaning: Cell<Option<u64>>,
}

pub(super) fn null_of<T>() -> Null {
    let name = type_name::<T>();
    if name.starts_with(type_name::<Option<Option<()>>>().trim_end_matches("()>>")) {
        Null::Nested
    } else if name.contains("DeserializeWith") {
        Null::Kept
    } else {
        Null::Absent
    }
}

#[derive(Clone, Copy)]
struct Probe<'p> {
    path: &'p [Step],
    /// The key or variant to offer at the end of the path.
    name: Option<&'static str>,
    found: &'p Found,
}

impl Probe<'_> {
    /// Takes the first step. Every walk ends in an error, so nothing is asked for twice.
    fn enter<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        let [_, path @ ..] = self.path else { return Err(Error::custom("not found")) };
        if path.is_empty() {
            self.found.null.set(Some(null_of::<S::Value>()));
        }
        seed.deserialize(Self { path, ..self })?;
        Err(Error::custom("not found"))
    }

    fn note(self, names: &'static [&'static str]) {
        if self.path.is_empty() {
            self.found.names.set(names);
        }
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.path {
            [Step::Item, ..] => visitor.visit_seq(self),
            _ => visitor.visit_map(self),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.note(variants);
        visitor.visit_enum(MapAccessDeserializer::new(self))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.note(fields);
        visitor.visit_map(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for Probe<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.enter(seed).map(Some)
    }
}

impl<'de> MapAccess<'de> for Probe<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if let [Step::Key(key), ..] = self.path {
            return seed.deserialize(StrDeserializer::new(key)).map(Some);
        }
        if let ([], Some(name)) = (self.path, self.name) {
            // serde reads a name as a variant of an enum of its own.
            let read = seed.deserialize(StrDeserializer::<Error>::new(name))?;
            let hasher = BuildHasherDefault::<DefaultHasher>::new();
            self.found.meaning.set(Some(hasher.hash_one(discriminant(&read))));
        }
        Err(Error::custom("the walk ends here"))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.enter(seed)
    }
}
