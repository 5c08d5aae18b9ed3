//! The shapes of the standard library's types.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::bounds::{Length, SAFE_INTEGER, Text};
use super::tree::{Holds, Kind, Shape, ToolInput};

macro_rules! shapes {
    ($([$($generics:tt)*] $type:ty => $shape:expr $(, |$value:ident| $as_sent:expr)?;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> ToolInput for $type {
            const SHAPE: Shape = $shape;

            $(fn as_sent(&self) -> Value {
                let $value = self;
                $as_sent
            })?
        }
    )*};
}

// serde_json reads an integer beyond 64 bits as a float, so the widest types stop there.
macro_rules! integers {
    ($($type:ty: $min:expr, $max:expr;)*) => {$(
        shapes! {
            [] $type => Shape::integer($min as i128, $max as i128, false), |value| integer(*value);
            [] NonZero<$type> => Shape::integer(if $min == 0 { 1 } else { $min as i128 }, $max as i128, $min != 0), |value| integer(value.get());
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
    [] bool => Shape::of(Kind::Bool), |value| (*value).into();
    [] f32 => Shape::float(f32::MAX as f64), |value| value.to_string().parse().unwrap_or_default();
    [] f64 => Shape::float(f64::MAX), |value| (*value).into();
    [] char => Shape::of(Kind::Text(Text { length: Length::exactly(1), ..Text::ANY })), |value| value.to_string().into();
    [] str => Shape::TEXT, |text| text.into();
    [] String => Shape::TEXT, |text| text.as_str().into();
    [] PathBuf => Shape::TEXT, |path| path.to_str().into();
    [] Value => Shape::ANY, |value| value.clone();
    [] serde_json::Map<String, Value> => Shape::map(&Shape::TEXT, &Shape::ANY), |map| map.clone().into();
    [T: ToolInput] Option<T> => T::SHAPE.optional(), |value| value.as_ref().map(T::as_sent).into();
    [T: ToolInput + ?Sized] Box<T> => T::SHAPE, |value| T::as_sent(value);
    [T: ToolInput + ?Sized] Arc<T> => T::SHAPE, |value| T::as_sent(value);
    [T: ToolInput + ToOwned + ?Sized] Cow<'_, T> => T::SHAPE, |value| T::as_sent(value);
    [T: ToolInput] [T] => Shape::list(&T::SHAPE, Length::ANY, false), |items| list(items);
    [T: ToolInput] Vec<T> => <[T]>::SHAPE, |items| list(items);
    [T: ToolInput] VecDeque<T> => <[T]>::SHAPE, |items| list(items);
    [T: ToolInput, const N: usize] [T; N] => Shape::list(&T::SHAPE, Length::exactly(N), false), |items| list(items);
    [T: ToolInput] BTreeSet<T> => Shape::list(&T::SHAPE, Length::ANY, true), |items| list(items);
    [T: ToolInput, S] HashSet<T, S> => BTreeSet::<T>::SHAPE, |items| list(items);
    [K: ToolInput, V: ToolInput] BTreeMap<K, V> => Shape::map(&K::SHAPE, &V::SHAPE), |members| map(members);
    [K: ToolInput, V: ToolInput, S] HashMap<K, V, S> => BTreeMap::<K, V>::SHAPE, |members| map(members);
    [A] (A,) => TUPLE;
    [A, B] (A, B) => TUPLE;
    [A, B, C] (A, B, C) => TUPLE;
    [A, B, C, D] (A, B, C, D) => TUPLE;
    [T: Derived] Link<T> => {
        Shape::of(Kind::Link { id: T::ID, target: &shape_of::<T> }).holding(Holds::LINK)
    };
}

/// The limit of ±(2^53 − 1) guards what hosts send, and is no rule for a default.
fn integer(value: impl TryInto<i64>) -> Value {
    value.try_into().ok().filter(|value| i128::from(*value).abs() <= SAFE_INTEGER).into()
}

fn list<'a, T: ToolInput + 'a>(items: impl IntoIterator<Item = &'a T>) -> Value {
    items.into_iter().map(T::as_sent).collect()
}

fn map<'a, K: ToolInput + 'a, V: ToolInput + 'a>(
    members: impl IntoIterator<Item = (&'a K, &'a V)>,
) -> Value {
    let member = |(key, value): (&K, &V)| Some((key.as_sent().as_str()?.into(), value.as_sent()));
    members.into_iter().map(member).collect::<Option<serde_json::Map<_, _>>>().into()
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
