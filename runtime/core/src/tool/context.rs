//! What a call gives its parameters, beyond the arguments.

use std::sync::{Arc, OnceLock};

use super::ask::Ask;
use super::caller::Caller;
use super::cancellation::Signals;
use super::log::Log;
use super::progress::Progress;
use super::role::Kind;
use crate::json::{Json, Tape};
use crate::shape::{Field, Input, ToolInput};

/// The argument that `consequential` adds.
pub const CONFIRMATION_TOKEN: &Field = &Field::unchecked(
    "confirmationToken",
    Option::<String>::SHAPE.doc(
        "Leave this out at first. Once the person has agreed to the summary, send the token that came with it.",
    ),
);

/// One call, as its parameters see it.
pub struct Context<'a> {
    pub(crate) kind: Kind,
    pub(crate) input: &'a Input,
    /// Valid and normalised.
    pub(crate) arguments: Json<'a>,
    /// How many characters a page may fill.
    pub(crate) text_budget: usize,
    pub(crate) caller: Caller,
    pub(crate) progress: Progress,
    pub(crate) log: Log,
    pub(crate) ask: Option<Ask>,
    /// Made only for a function that listens or speaks through it.
    pub(crate) signals: OnceLock<Arc<Signals>>,
}

impl Context<'_> {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn signals(&self) -> Arc<Signals> {
        Arc::clone(self.signals.get_or_init(Arc::default))
    }

    /// What a token or cursor is bound to: the caller, the tool and the arguments' values.
    /// `except` is the argument that carries it.
    pub(crate) fn binding(&self, except: &str) -> Binding {
        let members = self.arguments.members();
        let rest = members.filter(|(key, _)| ![except, CONFIRMATION_TOKEN.key].contains(key));
        let name = [self.kind.noun(), &self.caller.tool].join(" ");
        Binding([self.caller.identity(), name.into(), Tape::object(rest).root().canonical()])
    }
}

pub(crate) struct Binding([Vec<u8>; 3]);

impl Binding {
    pub fn parts(&self) -> [&[u8]; 3] {
        self.0.each_ref().map(Vec::as_slice)
    }
}
