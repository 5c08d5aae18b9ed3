//! Finds and admits what a caller asks for, by the rules of [`Access`].

use std::time::Duration;

use super::engine::Engine;
use super::refusal::{Refusal, Remedy};
use crate::catalog::{Descriptor, Entry, List};
use crate::host;
use crate::shape::Quoted;
use crate::shape::fault::did_you_mean;
use crate::tool::role::{Kind, Role};
use crate::tool::{Access, Caller, Surface, ToolError};

impl Engine {
    /// Whether a list for this caller has the entry.
    pub async fn lists(&self, access: &Access, caller: &Caller) -> bool {
        // An OAuth client can step up only to a tool that it has seen.
        let advertised = self.policy.list_protected && caller.surface() == Surface::Remote;
        access.is_exposed_on(caller.surface())
            && (advertised || access.grants(caller))
            && access.guard_passes(caller).await
    }

    /// The tool or prompt of this name on the caller's surface.
    pub async fn find<'a, R: Role>(
        &self,
        list: &'a List<R>,
        name: &str,
        caller: &Caller,
    ) -> Result<&'a Entry<R>, ToolError> {
        match list.get(name) {
            Some(entry) if entry.descriptor.spec.access.is_exposed_on(caller.surface()) => {
                Ok(entry)
            }
            _ => {
                Err(Box::pin(self.unknown(R::KIND, list.descriptors().collect(), name, caller))
                    .await)
            }
        }
    }

    async fn unknown(
        &self,
        kind: Kind,
        known: Vec<&Descriptor>,
        name: &str,
        caller: &Caller,
    ) -> ToolError {
        let mut near = Vec::new();
        for Descriptor { spec, .. } in known {
            // A guard may be slow, so only those of near names are asked, and not for long.
            if !did_you_mean(name, [&*spec.name].into_iter()).is_empty()
                && host::within(Duration::from_secs(1), self.lists(&spec.access, caller)).await
                    == Some(true)
            {
                near.push(&*spec.name);
            }
        }
        let nearest = did_you_mean(name, near.into_iter());
        ToolError::not_found(format!("Unknown {} {}{nearest}", kind.noun(), Quoted(name)))
    }
}

pub(crate) async fn admit(access: &Access, caller: &Caller) -> Result<(), Refusal> {
    let is_granted = access.grants(caller);
    if is_granted && access.guard_passes(caller).await {
        return Ok(());
    }
    let error = match caller.principal() {
        None => caller.must_sign_in(),
        Some(_) if is_granted => {
            return Err(
                ToolError::forbidden("This account may not use this. Tell the person so.").into()
            );
        }
        Some(_) => ToolError::forbidden(format!(
            "This needs a permission that the person has not granted: {}. Tell them so.",
            access.scopes.join(", ")
        )),
    };
    Err(Refusal { error, remedy: Remedy::Scopes(access.scopes.join(" ")) })
}
