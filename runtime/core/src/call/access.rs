//! The one policy behind lists, calls, the card and the page.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::Engine;
use super::refusal::{Refusal, Remedy};
use crate::shape::fault::{Quoted, did_you_mean};
use crate::tool::caller::{Caller, Surface};
use crate::tool::catalog::Entry;
use crate::tool::definition::{Access, Role};
use crate::tool::error::ToolError;

impl Engine {
    /// Whether a list for this caller has the entry.
    pub fn lists(&self, entry: &Entry, caller: &Caller) -> bool {
        let access = &entry.spec.access;
        // An OAuth client can step up only to a tool that it has seen.
        let advertised = self.list_protected && caller.surface() == Surface::Remote;
        is_exposed(access, caller.surface())
            && (advertised || has_standing(access, caller))
            && passes_guard(access, caller)
    }

    /// The tool or prompt of this name on the caller's surface, or what to say instead.
    pub fn find(&self, role: Role, name: &str, caller: &Caller) -> Result<&Arc<Entry>, String> {
        let (noun, entry) = match role {
            Role::Tool => ("tool", self.catalog.tool(name)),
            _ => ("prompt", self.catalog.with_role(role).find(|entry| entry.spec.name == name)),
        };
        entry.filter(|entry| is_exposed(&entry.spec.access, caller.surface())).ok_or_else(|| {
            let listed = self.catalog.with_role(role).filter(|entry| self.lists(entry, caller));
            let nearest = did_you_mean(name, listed.map(|entry| entry.spec.name));
            format!("Unknown {noun} {}{nearest}", Quoted(name))
        })
    }
}

pub(crate) fn is_exposed(access: &Access, surface: Surface) -> bool {
    match surface {
        Surface::Remote => access.remote,
        Surface::InPage => access.in_page,
    }
}

pub(crate) fn admit(access: &Access, caller: &Caller) -> Result<(), Refusal> {
    let has_standing = has_standing(access, caller);
    if has_standing && passes_guard(access, caller) {
        return Ok(());
    }
    let error = match caller.principal() {
        None => caller.must_sign_in(),
        Some(_) if has_standing => {
            return Err(
                ToolError::forbidden("This account may not use this. Tell the person so.").into()
            );
        }
        Some(_) => ToolError::forbidden(format!(
            "This needs a permission that the person has not granted: {}. Tell them so.",
            access.scopes.join(", ")
        )),
    };
    Err(Refusal { error, remedy: Remedy::Scopes(access.scopes) })
}

fn has_standing(access: &Access, caller: &Caller) -> bool {
    match caller.principal() {
        Some(principal) => access.scopes.iter().all(|scope| principal.has_scope(scope)),
        None => !access.signed_in && access.scopes.is_empty(),
    }
}

/// A guard that panics refuses.
fn passes_guard(access: &Access, caller: &Caller) -> bool {
    access
        .guard
        .is_none_or(|guard| catch_unwind(AssertUnwindSafe(|| guard(caller))).unwrap_or(false))
}
