//! The shapes of the standard library's types.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::{Holds, Kind, Length, Shape, Text, ToolInput};

macro_rules! shapes {
    ($([$($generics:tt)*] $type:ty => $shape:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> ToolInput for $type {
            const SHAPE: Shape = $shape;
        }
    )*};
}

// serde_json reads an integer beyond 64 bits as a float, so the widest types stop there.
macro_rules! integers {
    ($($type:ty: $min:expr, $max:expr;)*) => {$(
        shapes! {
            [] $type => Shape::integer($min as i128, $max as i128, false);
            [] NonZero<$type> => Shape::integer(if $min == 0 { 1 } else { $min as i128 }, $max as i128, $min != 0);
        }
    )*};
}

integers! {
    i8: i8::MIN, i8::MAX;
    i16: i16::MIN, i16::MAX;
    i32: i32::MIN, i32::MAX;
    i64: i64::MIN, i64::MAX;
    i128: i64::MIN, u64::MAX;
    isize: isize::MIN, isize::MAX;
    u8: 0, u8::MAX;
    u16: 0, u16::MAX;
    u32: 0, u32::MAX;
    u64: 0, u64::MAX;
    u128: 0, u64::MAX;
    usize: 0, usize::MAX;
}

const TUPLE: Shape = Shape::of(Kind::Unfit(
    "a tuple has no schema that every host reads; use a struct with named fields, or an array",
));

shapes! {
    [] () => Shape::NULL;
    [] bool => Shape::of(Kind::Bool);
    [] f32 => Shape::float(f32::MAX as f64);
    [] f64 => Shape::float(f64::MAX);
    [] char => Shape::of(Kind::Text(Text { length: Length::exactly(1), ..Text::ANY }));
    [] str => Shape::TEXT;
    [] String => Shape::TEXT;
    [] PathBuf => Shape::TEXT;
    [] Value => Shape::ANY;
    [] serde_json::Map<String, Value> => Shape::map(&Shape::TEXT, &Shape::ANY);
    [T: ToolInput] Option<T> => T::SHAPE.optional();
    [T: ToolInput + ?Sized] Box<T> => T::SHAPE;
    [T: ToolInput + ?Sized] Arc<T> => T::SHAPE;
    [T: ToolInput + ToOwned + ?Sized] Cow<'_, T> => T::SHAPE;
    [T: ToolInput] [T] => Shape::list(&T::SHAPE, Length::ANY, false);
    [T: ToolInput] Vec<T> => <[T]>::SHAPE;
    [T: ToolInput] VecDeque<T> => <[T]>::SHAPE;
    [T: ToolInput, const N: usize] [T; N] => Shape::list(&T::SHAPE, Length::exactly(N), false);
    [T: ToolInput] BTreeSet<T> => Shape::list(&T::SHAPE, Length::ANY, true);
    [T: ToolInput, S] HashSet<T, S> => BTreeSet::<T>::SHAPE;
    [K: ToolInput, V: ToolInput] BTreeMap<K, V> => Shape::map(&K::SHAPE, &V::SHAPE);
    [K: ToolInput, V: ToolInput, S] HashMap<K, V, S> => BTreeMap::<K, V>::SHAPE;
    [A] (A,) => TUPLE;
    [A, B] (A, B) => TUPLE;
    [A, B, C] (A, B, C) => TUPLE;
    [A, B, C, D] (A, B, C, D) => TUPLE;
    [T: Derived] Link<T> => {
        Shape::of(Kind::Link { id: T::ID, target: &shape_of::<T> }).holding(Holds::LINK)
    };
}

/// A type with `#[derive(ToolInput)]`.
#[diagnostic::on_unimplemented(message = "`recursive` needs a type that derives `ToolInput`")]
pub trait Derived: ToolInput + 'static {
    const ID: &'static str;
}

/// What the derive puts in the place of `T` where `T` occurs within itself.
pub struct Link<T>(PhantomData<T>);

/// So that a link can stand inside a generic input type. None is ever built.
impl<'de, T> serde::Deserialize<'de> for Link<T> {
    fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(serde::de::Error::custom(
            "a check cannot read a generic type that holds a recursive one",
        ))
    }
}

fn shape_of<T: ToolInput>() -> &'static Shape {
    const { &T::SHAPE }
}
