//! Turns whatever a function returns into the output of its role, or a [`ToolError`].
//!
//! The choice depends on traits that a type may or may not have, and `Result` is itself
//! `Serialize`, so no set of blanket impls can express it. Method resolution can: the macro calls a
//! method on `&&&&Probe<T>`, and the impl that sits behind the most references and applies, wins.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::convert::Infallible;
use std::marker::PhantomData;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::content::{Content, Conversation, Message};
use super::error::{BoxError, IntoToolError, ToolError};
use super::moments::SentLike;
use super::output::{Failure, ResourceOutput, ToolOutput, compact_json};
use super::output_schema;
use super::page::Page;
use super::reply::Reply;
use super::role::{Prompt, Resource, Returns, Tool};

/// A value of type `T`, returned `As` a role or a summary.
pub struct Probe<T, As>(PhantomData<fn(T, As)>);

impl<T, As> Probe<T, As> {
    pub const NEW: Self = Self(PhantomData);

    pub fn of(_value: &T) -> Self {
        Self::NEW
    }
}

// First, a `Result` is taken apart. An inherent method wins over the trait's.

impl<T, E, As> Probe<Result<T, E>, As> {
    pub fn split(self, result: Result<T, E>) -> Result<T, E> {
        result
    }

    pub fn success(self) -> Probe<T, As> {
        Probe::NEW
    }
}

pub trait NotResult<T>: Sized {
    fn split(self, value: T) -> Result<T, Infallible> {
        Ok(value)
    }

    #[must_use]
    fn success(self) -> Self {
        self
    }
}

impl<T, As> NotResult<T> for Probe<T, As> {}

// Then an error is shown if its type says how, and masked if not.

pub trait ShownError<E: IntoToolError> {
    fn fail(&self, error: E) -> ToolError {
        error.into_tool_error()
    }
}

impl<E: IntoToolError, As> ShownError<E> for &Probe<E, As> {}

pub trait MaskedError<E> {
    fn fail(&self, error: E) -> ToolError
    where
        E: Maskable,
    {
        error.mask()
    }
}

impl<E, As> MaskedError<E> for Probe<E, As> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the error of a tool",
    note = "implement `toolcast::IntoToolError` to show it, or `std::error::Error` to have it logged and masked"
)]
pub trait Maskable {
    fn mask(self) -> ToolError;
}

#[diagnostic::do_not_recommend]
impl<E: Into<BoxError>> Maskable for E {
    fn mask(self) -> ToolError {
        ToolError::from(self)
    }
}

// A value is refused if it hides a `Result`, else sent in its own form, else as JSON.

pub trait HiddenResult<T, As: Returns> {
    fn send(&self, value: T) -> Result<As::Output, Failure>
    where
        T: FreeOfResults,
    {
        value.never()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` holds a `Result`, whose error would be sent as a success",
    note = "return one `Result`, on the outside"
)]
pub trait FreeOfResults {
    fn never(self) -> !;
}

macro_rules! hiding {
    ($($type:ty $(: $($more:ident)+)?),* $(,)?) => {$(
        impl<T, E, As: Returns, $($($more),+)?> HiddenResult<$type, As> for &&&Probe<$type, As> {}
    )*};
}
hiding! {
    Result<T, E>, &Result<T, E>, Option<Result<T, E>>, Box<Result<T, E>>, Arc<Result<T, E>>,
    Vec<Result<T, E>>, VecDeque<Result<T, E>>, Page<Result<T, E>>, Reply<Result<T, E>>,
    Option<Vec<Result<T, E>>>, Option<Box<Result<T, E>>>,
    BTreeMap<K, Result<T, E>>: K, HashMap<K, Result<T, E>, S>: K S,
}

/// A type that has a form of its own when it is returned as `As`.
pub trait Direct<As: Returns> {
    fn output(self) -> As::Output;
}

macro_rules! direct {
    ($([$($generics:tt)*] $type:ty as $role:ty: $convert:expr;)*) => {$(
        impl<$($generics)*> Direct<$role> for $type {
            fn output(self) -> <$role as Returns>::Output {
                let convert: fn(Self) -> _ = $convert;
                convert(self)
            }
        }
    )*};
}

direct! {
    [As: Returns] String as As: As::text;
    [As: Returns] &str as As: |text| As::text(text.to_owned());
    [As: Returns] Cow<'_, str> as As: |text| As::text(text.into_owned());
    [] () as Tool: |()| ToolOutput::done();
    [] Content as Tool: |block| ToolOutput::blocks(vec![block]);
    [] Vec<Content> as Tool: ToolOutput::blocks;
    [] Message as Prompt: |message| Conversation::of(vec![message]);
    [] Vec<Message> as Prompt: Conversation::of;
    [] Conversation as Prompt: std::convert::identity;
    [] Vec<u8> as Resource: ResourceOutput::bytes;
    [] &[u8] as Resource: |bytes| ResourceOutput::bytes(bytes.to_vec());
}

pub trait DirectValue<T: Direct<As>, As: Returns> {
    fn send(&self, value: T) -> Result<As::Output, Failure> {
        Ok(value.output())
    }

    fn schema(&self) -> Option<Value> {
        None
    }
}

impl<T: Direct<As>, As: Returns> DirectValue<T, As> for &&Probe<T, As> {}

pub trait ReplyValue<T: Serialize> {
    fn send(&self, reply: Reply<T>) -> Result<ToolOutput, Failure> {
        reply.output()
    }
}

impl<T: Serialize> ReplyValue<T> for &&Probe<Reply<T>, Tool> {}

pub trait DescribedValue<T: JsonSchema> {
    fn schema(&self) -> Option<Value> {
        output_schema::of(schemars::SchemaGenerator::subschema_for::<T>)
    }
}

impl<T: JsonSchema> DescribedValue<T> for &Probe<T, Tool> {}

pub trait DescribedMoment<T: SentLike> {
    fn schema(&self) -> Option<Value> {
        output_schema::of(schemars::SchemaGenerator::subschema_for::<T::Like>)
    }
}

impl<T: SentLike> DescribedMoment<T> for &&&Probe<T, Tool> {}

pub trait JsonValue<T, As: Returns> {
    fn send(&self, value: T) -> Result<As::Output, Failure>
    where
        T: Sendable<As>,
    {
        value.output()
    }

    fn schema(&self) -> Option<Value> {
        None
    }
}

impl<T, As: Returns> JsonValue<T, As> for Probe<T, As> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent",
    note = "a tool returns text, `Content` or a type that derives `serde::Serialize`",
    note = "a resource returns text, bytes or such a type; a prompt, text or `Message`s; a summary, text"
)]
pub trait Sendable<As: Returns> {
    fn output(self) -> Result<As::Output, Failure>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Sendable<Tool> for T {
    fn output(self) -> Result<ToolOutput, Failure> {
        compact_json(self).map(ToolOutput::Json)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Sendable<Resource> for T {
    fn output(self) -> Result<ResourceOutput, Failure> {
        compact_json(self).map(ResourceOutput::json)
    }
}

/// The traits whose methods the macro calls on a [`Probe`].
pub mod dispatch {
    pub use super::{
        DescribedMoment as _, DescribedValue as _, DirectValue as _, HiddenResult as _,
        JsonValue as _, MaskedError as _, NotResult as _, ReplyValue as _, ShownError as _,
    };
}
