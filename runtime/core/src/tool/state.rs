//! What a server holds for its functions.

use std::any::{Any, TypeId};
use std::ops::Deref;
use std::sync::Arc;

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
