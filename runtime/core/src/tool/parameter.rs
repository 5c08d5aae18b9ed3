//! A parameter is an argument or context. Its type decides which, so aliases work.

use std::any::type_name;
use std::borrow::Borrow;

use http::HeaderMap;
use serde::de::DeserializeOwned;

use super::ask::Ask;
use super::caller::Caller;
use super::cancellation::Cancellation;
use super::context::Context;
use super::error::ToolError;
use super::handle::Handles;
use super::log::Log;
use super::principal::Principal;
use super::progress::Progress;
use super::state::{Provided, State};
use crate::json::Json;
use crate::shape::{Field, Shape, ToolInput};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a parameter here",
    label = "this is neither an argument nor context",
    note = "for an argument, add `#[derive(serde::Deserialize, toolcast::ToolInput)]` to your own types in it, or mark it `#[mcp(schemars)]`",
    note = "for a value that the server holds, take `toolcast::State<_>` (not axum's); for one that middleware adds, `Extension<_>`",
    note = "for an axum extractor or a type with `FromCaller`, mark it `#[mcp(context)]`"
)]
pub trait Parameter: Sized {
    const SHAPE: Shape = Shape::CONTEXT;
    const NEED: Need = Need::Nothing;

    fn extract(field: &Field, context: &Context<'_>) -> Result<Self, ToolError>;
}

/// What a parameter asks of the server, so that a server does only the work that its tools need.
#[derive(Clone, Copy)]
pub enum Need {
    Nothing,
    /// Names the state that it needs, if the server lacks it.
    State(fn(&Provided) -> Option<&'static str>),
    /// The result may differ from one caller to the next.
    Caller,
    Progress,
    Log,
    Ask,
    Cursor,
}

#[diagnostic::do_not_recommend]
impl<T: ToolInput + DeserializeOwned> Parameter for T {
    const SHAPE: Shape = T::SHAPE;

    fn extract(field: &Field, context: &Context<'_>) -> Result<Self, ToolError> {
        argument(field, context)
    }
}

pub(super) fn argument<T: DeserializeOwned>(
    field: &Field,
    context: &Context<'_>,
) -> Result<T, ToolError> {
    let value = if field.flatten {
        context.input.with_part(field, context.arguments, |part| T::deserialize(part))
    } else {
        T::deserialize(context.arguments.member(field.key).unwrap_or(Json::NULL))
    };
    value.map_err(|error| unreadable(field, context, &error))
}

/// The value has its shape, but a hand-written `Deserialize` still refused it.
fn unreadable(field: &Field, context: &Context<'_>, error: &serde_json::Error) -> ToolError {
    let key = if field.flatten { "arguments" } else { field.key };
    let hidden = field.shape.may_hold_secret() || context.input.is_supplied_a_secret();
    let why = if hidden { "this value is not accepted".into() } else { error.to_string() };
    ToolError::invalid_input(format!("{key}: {why:.600}")).with_argument(key)
}

macro_rules! context {
    ($([$($generics:tt)*] $type:ty, $need:expr, |$context:ident| $extract:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Parameter for $type {
            const NEED: Need = $need;

            fn extract(_: &Field, $context: &Context<'_>) -> Result<Self, ToolError> {
                Ok($extract)
            }
        }
    )*};
}

context! {
    [] Caller, Need::Caller, |context| context.caller.clone();
    [] Principal, Need::Caller, |context| context.caller.principal().cloned().ok_or_else(|| context.caller.must_sign_in())?;
    [] Option<Principal>, Need::Caller, |context| context.caller.principal().cloned();
    [] HeaderMap, Need::Caller, |context| context.caller.headers().clone();
    [] Handles, Need::Caller, |context| Handles::new(context.caller.clone());
    [] Cancellation, Need::Nothing, |context| Cancellation(context.signals());
    [] Progress, Need::Progress, |context| context.progress.clone();
    [] Log, Need::Log, |context| context.log.clone();
    [] Ask, Need::Ask, |context| context.ask.clone().unwrap_or_default();
    [T: Send + Sync + 'static] State<T>, Need::State(Provided::lacks::<T>),
        |context| context.caller.state().ok_or_else(missing::<Self>)?;
}

pub(crate) fn missing<T>() -> String {
    format!("nothing put a `{}` into the request", type_name::<T>())
}

/// Gives a parameter with references in it, such as `Option<&str>`, from its owned form.
pub trait Lend<'a, Borrowed> {
    fn lend(&'a self) -> Borrowed;
}

impl<'a, T: Borrow<U>, U: ?Sized> Lend<'a, &'a U> for T {
    fn lend(&'a self) -> &'a U {
        self.borrow()
    }
}

impl<'a, T: Lend<'a, U>, U> Lend<'a, Option<U>> for Option<T> {
    fn lend(&'a self) -> Option<U> {
        self.as_ref().map(T::lend)
    }
}

impl<'a, T: Lend<'a, U>, U> Lend<'a, Vec<U>> for Vec<T> {
    fn lend(&'a self) -> Vec<U> {
        self.iter().map(T::lend).collect()
    }
}
