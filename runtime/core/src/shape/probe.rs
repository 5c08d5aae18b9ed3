//! Asks a type's `Deserialize` what null means at one place within it, by leading it there and
//! looking at the type that it wants to build.

use std::any::type_name;
use std::cell::Cell;

use serde::de::value::{Error, MapAccessDeserializer, StrDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor,
};

use super::null::Null;

pub(crate) enum Step {
    Key(String),
    Item,
}

/// What null means for the field at the end of `path`. serde buffers what is flattened or in an
/// enum with a tag, so there the field is not reached, and is taken for a plain `Option`.
pub(super) fn null_at<T: DeserializeOwned>(path: &[Step]) -> Null {
    let found = Cell::new(Null::Absent);
    let _never_built = T::deserialize(Probe { path, found: &found });
    found.get()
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
    found: &'p Cell<Null>,
}

impl Probe<'_> {
    /// Takes the first step. Every walk ends in an error, so nothing is asked for twice.
    fn enter<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        match self.path {
            [_, path @ ..] if !path.is_empty() => seed.deserialize(Self { path, ..self })?,
            _ => {
                self.found.set(null_of::<S::Value>());
                return Err(Error::custom("found"));
            }
        };
        Err(Error::custom("not found"))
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
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(MapAccessDeserializer::new(self))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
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
        let [Step::Key(key), ..] = self.path else { return Err(Error::custom("not found")) };
        seed.deserialize(StrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.enter(seed)
    }
}
