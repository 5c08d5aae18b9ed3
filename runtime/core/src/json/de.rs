//! Lets any `Deserialize` type build itself from a tape.

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Error;

use super::tape::{Items, Json, Node};

impl<'a> Deserializer<'a> for Json<'a> {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node() {
            Node::Null | Node::Absent => visitor.visit_unit(),
            // serde keeps the `Some` when it buffers a flattened or tagged value.
            Node::Cleared => visitor.visit_some(Json::NULL),
            Node::Bool(value) => visitor.visit_bool(*value),
            Node::Negative(value) => visitor.visit_i64(*value),
            Node::Unsigned(value) => visitor.visit_u64(*value),
            Node::Float(value) => visitor.visit_f64(*value),
            Node::Text(text) => visitor.visit_borrowed_str(text),
            Node::Array(extent) => visitor.visit_seq(Contents(self.items(), extent.len)),
            Node::Object(extent) => visitor.visit_map(Contents(self.items(), extent.len)),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node() {
            Node::Null | Node::Absent => visitor.visit_none(),
            Node::Cleared => visitor.visit_some(Json::NULL),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.as_str() {
            Some(unit) => visitor.visit_enum(BorrowedStrDeserializer::new(unit)),
            None => visitor.visit_enum(MapAccessDeserializer::new(Contents(self.items(), 1))),
        }
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

/// What is left of a container, and how many items or members it had.
struct Contents<'a>(Items<'a>, usize);

impl<'a> SeqAccess<'a> for Contents<'a> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.0.next().map(|item| seed.deserialize(item)).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.1)
    }
}

impl<'a> MapAccess<'a> for Contents<'a> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.next_element_seed(seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.0.next().unwrap_or(Json::NULL))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.1)
    }
}
