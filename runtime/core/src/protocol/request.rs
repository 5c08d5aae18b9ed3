//! A message, with what is known of how it came.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::connection::Connection;
use super::envelope::{object, string};
use super::error::RpcError;
use super::reply::Replier;
use super::version::{CAPABILITIES_KEY, Version};
use crate::call::{Answers, Grant, Invocation, Peer};
use crate::catalog::{Catalog, Descriptor};
use crate::host::Instant;
use crate::json::Json;
use crate::tool::role::Kind;
use crate::tool::{Caller, Outlet, Progress, Visit};

/// What a surface knows of a message beside its bytes.
pub(crate) struct Exchange {
    pub visit: Box<Visit>,
    pub peer: Peer,
    pub carrier: Carrier,
    pub arrived: Instant,
    /// How long it may take, unless its tool says otherwise.
    pub deadline: Duration,
    pub memory: Grant,
}

pub(crate) enum Carrier {
    /// Headers mirror parts of the message.
    Http,
    /// Many messages share one stream.
    Stream(Arc<Connection>),
    InProcess,
}

/// Who sent a message, and how it came.
pub(super) struct Sender<'a> {
    pub caller: Caller,
    pub peer: Peer,
    pub carrier: &'a Carrier,
    pub arrived: Instant,
    pub deadline: Duration,
    pub memory: &'a Grant,
    /// Where notices go, if the surface can deliver them.
    pub outlet: Option<Outlet>,
}

/// A well-formed request.
pub(super) struct Request<'a> {
    pub sender: &'a Sender<'a>,
    pub catalog: &'a Catalog,
    pub id: Json<'a>,
    pub params: Json<'a>,
    pub meta: Json<'a>,
    pub version: Version,
    pub reply: Replier<'a>,
}

impl Request<'_> {
    pub fn call<'a>(
        &'a self,
        descriptor: &'a Arc<Descriptor>,
        arguments: Json<'a>,
    ) -> Result<Invocation<'a>, RpcError> {
        let sender = self.sender;
        let mut call = Invocation {
            descriptor,
            arguments,
            textual: descriptor.kind != Kind::Tool,
            caller: sender.caller.clone(),
            peer: sender.peer,
            arrived: sender.arrived,
            deadline: sender.deadline,
            memory: sender.memory,
            progress: Progress::default(),
            answers: Answers::default(),
        };
        if let Some(outlet) = &sender.outlet
            && let Some(token) =
                self.meta.get("progressToken").filter(|token| token.is_identifier())
        {
            call.progress = Progress::new(json!(token), outlet.clone());
        }
        if self.version.is_modern() && descriptor.takes_rounds() {
            let state =
                self.params.get("requestState").map(|_| string(self.params, "requestState"));
            call.answers = Answers {
                capabilities: self.meta.get(CAPABILITIES_KEY),
                responses: Some(object(self.params, "inputResponses")?),
                state: state.transpose()?,
            };
        }
        Ok(call)
    }
}
