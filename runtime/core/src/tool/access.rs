//! Who may see and use an entry. Lists, calls, the card and the page all ask here.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::caller::{Caller, Surface};

#[derive(Clone)]
pub struct Access {
    pub remote: bool,
    pub in_page: bool,
    pub signed_in: bool,
    pub scopes: Cow<'static, [Cow<'static, str>]>,
    pub guard: Option<fn(&Caller) -> bool>,
}

impl Access {
    pub const OPEN: Self = Self {
        remote: true,
        in_page: true,
        signed_in: false,
        scopes: Cow::Borrowed(&[]),
        guard: None,
    };

    pub(crate) fn is_exposed_on(&self, surface: Surface) -> bool {
        match surface {
            Surface::Remote => self.remote,
            Surface::InPage => self.in_page,
        }
    }

    /// Whether it makes no difference who is calling from that surface.
    pub(crate) fn is_open_on(&self, surface: Surface) -> bool {
        self.is_exposed_on(surface) && !self.needs_principal() && self.guard.is_none()
    }

    /// Whether the caller has the sign-in and the scopes that are needed.
    pub(crate) fn grants(&self, caller: &Caller) -> bool {
        match caller.principal() {
            Some(principal) => self.scopes.iter().all(|scope| principal.has_scope(scope)),
            None => !self.needs_principal(),
        }
    }

    /// A guard that panics refuses.
    pub(crate) fn guard_passes(&self, caller: &Caller) -> bool {
        self.guard
            .is_none_or(|guard| catch_unwind(AssertUnwindSafe(|| guard(caller))).unwrap_or(false))
    }

    fn needs_principal(&self) -> bool {
        self.signed_in || !self.scopes.is_empty()
    }
}
