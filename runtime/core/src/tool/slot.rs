//! How the macros name a parameter's type, so that a wrong one is one error that says why.

use std::marker::PhantomData;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::caller::Caller;
use super::context::Context;
use super::error::ToolError;
use super::parameter::{Need, Parameter, argument, missing};
use super::state::State;
use crate::shape::{Field, Shape, supplied};

/// A parameter's trait impl as a value.
pub struct Slot<T> {
    pub shape: Shape,
    pub need: Need,
    extract: fn(&Field, &Context<'_>) -> Result<T, ToolError>,
}

impl<T> Slot<T> {
    const fn of() -> Self
    where
        T: Parameter,
    {
        Self { shape: T::SHAPE, need: T::NEED, extract: T::extract }
    }

    /// For a type that is spelt as rmcp's wrapper is.
    pub const fn named_like_rmcp() -> Self
    where
        T: NotFromRmcp,
    {
        T::SLOT
    }

    pub const fn bridged(tolerant: bool) -> Self
    where
        T: JsonSchema + DeserializeOwned,
    {
        Self { shape: supplied::bridged::<T>(tolerant), need: Need::Nothing, extract: argument }
    }

    /// The value of the next parameter. `#[cfg]` can remove one, so the adapter counts as it goes.
    pub fn take(&self, next: &mut usize, context: &Context<'_>) -> Result<T, ToolError> {
        *next += 1;
        (self.extract)(context.input.parameters()[*next - 1], context)
    }
}

/// Tells const code whether a type is a [`State`], also behind an alias. The inherent const wins.
pub struct Sort<T>(PhantomData<T>);

pub struct OfState<T>(PhantomData<T>);

pub struct OfOther<T>(PhantomData<T>);

impl<T> Sort<State<T>> {
    pub const SORT: OfState<T> = OfState(PhantomData);
}

pub trait NotState<T> {
    const SORT: OfOther<T> = OfOther(PhantomData);
}

impl<T> NotState<T> for Sort<T> {}

impl<T> OfState<T> {
    #[expect(clippy::unused_self, reason = "its type chooses the impl")]
    pub const fn slot(self) -> Slot<State<T>>
    where
        T: Shared,
    {
        T::SLOT
    }
}

impl<T> OfOther<T> {
    #[expect(clippy::unused_self, reason = "its type chooses the impl")]
    pub const fn slot(self) -> Slot<T>
    where
        T: Parameter,
    {
        Slot::of()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be state, because it is not `Send` and `Sync`",
    label = "calls on several threads share this",
    note = "put what is not, such as a `RefCell` or a connection, into a `Mutex`, and use `Arc` in the place of `Rc`"
)]
pub trait Shared: Sized {
    const SLOT: Slot<State<Self>>;
}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync + 'static> Shared for T {
    const SLOT: Slot<State<T>> = Slot::of();
}

#[diagnostic::on_unimplemented(
    message = "toolcast needs no wrapper like rmcp's `Parameters`",
    note = "for `Parameters(request): Parameters<Request>`, write `#[mcp(schemars, flatten)] request: Request`"
)]
pub trait NotFromRmcp: Sized {
    const SLOT: Slot<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Parameter> NotFromRmcp for T {
    const SLOT: Slot<T> = Slot::of();
}

impl Slot<Caller> {
    /// For a parameter that is filled from the caller, once the function is about to run.
    pub const CALLER: Self = Self::of();
}

/// The `&self` of a method.
pub fn receiver<T: Send + Sync + 'static>(caller: &Caller) -> Result<Arc<T>, ToolError> {
    Ok(caller.state().ok_or_else(missing::<State<T>>)?.0)
}
