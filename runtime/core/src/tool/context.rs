//! What a call gives its parameters, beyond the arguments.

use std::any::{Any, TypeId};
use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use tokio::sync::SetOnce;

use super::ask::Ask;
use super::caller::Caller;
use super::catalog::Entry;
use super::definition::CONFIRMATION_TOKEN;
use super::progress::Progress;
use crate::json::{Json, Tape};
use crate::seal::Sealer;

/// What a server gives to every call.
pub(crate) struct Provided {
    pub state: Vec<(TypeId, Arc<dyn Any + Send + Sync>)>,
    pub sealer: Sealer,
    /// The site's host name, for source tags.
    pub host: String,
    pub sign_in_url: Option<String>,
}

impl Provided {
    pub fn state<T: Send + Sync + 'static>(&self) -> Option<State<T>> {
        let (_, value) = self.state.iter().rfind(|(id, _)| *id == TypeId::of::<T>())?;
        Arc::clone(value).downcast().ok().map(State)
    }
}

/// One call, as its parameters see it.
pub struct Context<'a> {
    pub(crate) entry: &'a Arc<Entry>,
    /// Valid and normalised.
    pub(crate) arguments: Json<'a>,
    pub(crate) caller: Caller,
    pub(crate) progress: Progress,
    pub(crate) ask: Option<Ask>,
    /// Made only for a function that listens or speaks through it.
    pub(crate) signals: OnceLock<Arc<Signals>>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        entry: &'a Arc<Entry>,
        arguments: Json<'a>,
        caller: Caller,
        progress: Progress,
    ) -> Self {
        Self { entry, arguments, caller, progress, ask: None, signals: OnceLock::new() }
    }

    pub(crate) fn signals(&self) -> Arc<Signals> {
        Arc::clone(self.signals.get_or_init(Arc::default))
    }

    /// What a token or cursor is bound to: the caller, the tool and the arguments' values.
    /// `except` is the argument that carries it.
    pub(crate) fn binding(&self, except: &str) -> Binding {
        let members = self.arguments.members();
        let rest = members.filter(|(key, _)| ![except, CONFIRMATION_TOKEN.key].contains(key));
        let name = [self.entry.noun(), self.entry.spec.name].join(" ");
        Binding([self.caller.identity(), name.into(), Tape::object(rest).root().canonical()])
    }
}

pub(crate) struct Binding([Vec<u8>; 3]);

impl Binding {
    pub fn parts(&self) -> [&[u8]; 3] {
        self.0.each_ref().map(Vec::as_slice)
    }
}

/// What passes between the call path and a running function.
#[derive(Debug, Default)]
pub(crate) struct Signals {
    pub cancelled: SetOnce<()>,
    /// A page holds one item that is over the budget alone, and must still be sent.
    pub oversized_item: AtomicBool,
}

/// A context parameter for a value given to [`ServerBuilder::state`](crate::ServerBuilder::state).
///
/// [`build`](crate::ServerBuilder::build) fails if a tool asks for state that was never given.
#[derive(Debug, Default)]
pub struct State<T>(pub Arc<T>);

impl<T> State<T> {
    /// State for calling a tool's function directly, as in a unit test.
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Clone for State<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for State<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A context parameter that fires when the caller has gone or the deadline has passed.
///
/// A tool that writes is never stopped from outside. It can watch this to stop where that is safe.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(pub(crate) Arc<Signals>);

impl Cancellation {
    /// Whether nobody is waiting for the result any more.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.initialized()
    }

    /// Waits until nobody is waiting for the result any more.
    pub async fn cancelled(&self) {
        self.0.cancelled.wait().await;
    }
}
