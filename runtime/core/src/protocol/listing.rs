//! Answers the requests for lists.

use super::error::RpcError;
use super::greeting::SHARED;
use super::request::Request;
use super::response::Response;
use super::shared::Protocol;
use crate::catalog::{Cache, Descriptor, Entry, List};
use crate::json::put;
use crate::tool::Surface;
use crate::tool::role::Role;

impl Protocol {
    /// One page under this `key`, in the order of the registry.
    pub(super) fn list<R: Role>(
        &self,
        key: &str,
        list: &List<R>,
        belongs: fn(&Descriptor) -> bool,
        request: &Request<'_>,
    ) -> Result<Response, RpcError> {
        if request.params.get("cursor").is_some_and(|cursor| cursor.as_str() != Some("")) {
            return Err(RpcError::invalid_params("Lists come in one page, so no cursor is valid."));
        }
        let entries = list.entries().iter().filter(|entry| belongs(&entry.descriptor));
        let is_for_all = |entry: &Entry<R>| {
            let access = &entry.descriptor.spec.access;
            access.is_open_on(Surface::Remote) && access.is_open_on(Surface::InPage)
        };
        // A sign-in changes any other list, and nothing tells the client so.
        let cache = if entries.clone().all(is_for_all) { SHARED } else { Cache::NEVER };
        let size = entries.clone().map(|entry| entry.listed.len() + 1).sum();
        let caller = &request.sender.caller;
        Ok(request.reply.cached(cache).write(size, |out| {
            put(out, key);
            out.extend_from_slice(b":[");
            for entry in
                entries.filter(|entry| self.engine.lists(&entry.descriptor.spec.access, caller))
            {
                out.extend_from_slice(&entry.listed);
                out.push(b',');
            }
            out.pop_if(|last| *last == b',');
            out.push(b']');
        }))
    }
}
