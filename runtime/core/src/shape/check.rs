//! The typed glue behind a [`Check`](super::Check): it builds the Rust value and tests it.

use std::borrow::Borrow;
use std::fmt::Display;

use serde::de::DeserializeOwned;

use crate::json::Json;

pub enum Refusal {
    /// The type's `Deserialize` refused. Such a message often quotes the value.
    Unreadable(String),
    /// The author's own words.
    Said(String),
}

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}

pub fn read<T: DeserializeOwned>(json: Json<'_>) -> serde_json::Result<T> {
    T::deserialize(json)
}

/// For a type whose `Deserialize` refuses more than its shape says, so that the fault has a path.
pub fn reads<T: DeserializeOwned>(json: Json<'_>) -> Result<(), Refusal> {
    was_read(read::<T>(json))
}

pub fn was_read<T>(value: serde_json::Result<T>) -> Result<(), Refusal> {
    Ok(value.map(drop)?)
}

/// Runs an author's `check`.
pub fn passes<T: Subject<U, How>, U: ?Sized, How, E: Display>(
    value: serde_json::Result<T>,
    test: fn(&U) -> Result<(), E>,
) -> Result<(), Refusal> {
    value?.subject().map_or(Ok(()), test).map_err(|why| Refusal::Said(why.to_string()))
}

/// Whether serde builds the untagged variant that is `meant`.
pub fn read_as<T: DeserializeOwned>(json: Json<'_>, meant: fn(&T) -> bool) -> Result<(), Refusal> {
    if meant(&read(json)?) {
        return Ok(());
    }
    Err(Refusal::Said("reads as an earlier alternative, but breaks that one's rules".into()))
}

/// How a `check` that takes `&U` gets at a value: borrowed whole, or from inside its `Option`.
#[diagnostic::on_unimplemented(
    message = "this check takes `&{U}`, but the value is `{Self}`",
    note = "a check is a `fn(&Value) -> Result<(), impl Display>`"
)]
pub trait Subject<U: ?Sized, How> {
    fn subject(&self) -> Option<&U>;
}

pub struct Whole;
pub struct Inside;
pub struct Nested;

impl<T: Borrow<U>, U: ?Sized> Subject<U, Whole> for T {
    fn subject(&self) -> Option<&U> {
        Some(self.borrow())
    }
}

impl<T: Borrow<U>, U: ?Sized> Subject<U, Inside> for Option<T> {
    fn subject(&self) -> Option<&U> {
        self.as_ref().map(T::borrow)
    }
}

/// For a value that can be cleared, which has nothing to check then.
impl<T: Borrow<U>, U: ?Sized> Subject<U, Nested> for Option<Option<T>> {
    fn subject(&self) -> Option<&U> {
        self.as_ref()?.as_ref().map(T::borrow)
    }
}
