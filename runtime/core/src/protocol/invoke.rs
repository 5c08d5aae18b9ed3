//! Begins the three requests that run a function: `tools/call`, `prompts/get` and `resources/read`.

use std::sync::Arc;

use serde_json::json;

use super::envelope::{object, string};
use super::error::RpcError;
use super::outcome::Awaited;
use super::version::CAPABILITIES_KEY;
use super::{Carrier, Protocol, Request, Step};
use crate::call::Call;
use crate::call::access::is_exposed;
use crate::call::rounds::Answers;
use crate::json::{Json, Node, Tape};
use crate::tool::catalog::Entry;
use crate::tool::definition::Role;
use crate::tool::progress::Progress;

impl Protocol {
    pub(super) async fn call_tool(&self, request: &Request<'_>) -> Result<Step, RpcError> {
        let caller = &request.sender.caller;
        let name = string(request.params, "name")?;
        let entry = self.engine.find(Role::Tool, name, caller).map_err(RpcError::invalid_params)?;
        // A model that sent its arguments as a string can mend that, so the validator tells it how.
        let quoted =
            request.params.get("arguments").filter(|arguments| arguments.as_str().is_some());
        let arguments = quoted.map_or_else(|| object(request.params, "arguments"), Ok)?;
        if let Carrier::Http = request.sender.carrier {
            let required = self.requires_mirrors(request.version);
            self.mirrors.check_arguments(entry, arguments, caller.headers(), required)?;
        }
        self.invoke(request, request.call(entry, arguments)?, "").await
    }

    pub(super) async fn get_prompt(&self, request: &Request<'_>) -> Result<Step, RpcError> {
        let name = string(request.params, "name")?;
        let found = self.engine.find(Role::Prompt, name, &request.sender.caller);
        let entry = found.map_err(RpcError::invalid_params)?;
        self.invoke(request, request.call(entry, object(request.params, "arguments")?)?, "").await
    }

    pub(super) async fn read_resource(&self, request: &Request<'_>) -> Result<Step, RpcError> {
        let uri = string(request.params, "uri")?;
        let entries = self.engine.catalog.entries.iter();
        let exposed =
            entries.filter(|entry| is_exposed(&entry.spec.access, request.sender.caller.surface()));
        let matches =
            exposed.filter_map(|entry| Some((entry, entry.template.as_ref()?.variables(uri)?)));
        // A fixed URI wins over a template that also fits.
        let best = matches.min_by_key(|(_, variables)| variables.len());
        let not_found =
            || RpcError::resource_not_found(uri, "Resource not found".into(), request.version);
        let (entry, variables) = best.ok_or_else(not_found)?;
        let values: Vec<_> =
            variables.into_iter().map(|(name, value)| (name, Node::Text(value))).collect();
        let arguments =
            Tape::object(values.iter().map(|(name, value)| (*name, Json::scalar(value))));
        self.invoke(request, request.call(entry, arguments.root())?, uri).await
    }

    async fn invoke(
        &self,
        request: &Request<'_>,
        call: Call<'_>,
        uri: &str,
    ) -> Result<Step, RpcError> {
        Ok(Step::Calling(Awaited {
            id: request.id.node().clone().into_owned(),
            version: request.version,
            entry: Arc::clone(call.entry),
            uri: uri.into(),
            begun: self.engine.begin(call).await,
        }))
    }
}

impl Request<'_> {
    pub(super) fn call<'a>(
        &'a self,
        entry: &'a Arc<Entry>,
        arguments: Json<'a>,
    ) -> Result<Call<'a>, RpcError> {
        let sender = self.sender;
        let mut call = Call {
            entry,
            arguments,
            textual: entry.spec.role != Role::Tool,
            caller: sender.caller.clone(),
            peer: sender.peer,
            arrived: sender.arrived,
            memory: sender.memory,
            progress: Progress::default(),
            answers: Answers::default(),
        };
        if let Some(reports) = &sender.reports
            && let Some(token) =
                self.meta.get("progressToken").filter(|token| token.is_identifier())
            // Each report repeats the token.
            && token.as_str().is_none_or(|token| token.len() <= 256)
        {
            call.progress = Progress::new(json!(token), reports.clone());
        }
        if self.version.is_modern() && entry.takes_rounds() {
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
