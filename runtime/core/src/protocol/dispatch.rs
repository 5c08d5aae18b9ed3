//! Takes a message to the code for its method.

use std::pin::pin;

use bytes::Bytes;

use super::accept;
use super::connection::unless_cancelled;
use super::envelope::Envelope;
use super::error::{RpcError, status_of};
use super::greeting::Serves;
use super::outcome::Step;
use super::request::{Carrier, Exchange, Request, Sender};
use super::response::Response;
use super::shared::Protocol;
use crate::call::{Grant, Payer, Peer, Refusal};
use crate::catalog::Catalog;
use crate::json::{self, IdScanner, Json};
use crate::tool::{Caller, Outlet};

impl Protocol {
    /// The response to a message. What its function says before that goes to the `outlet`.
    pub async fn handle(
        &self,
        message: Bytes,
        exchange: Exchange,
        outlet: Option<Outlet>,
    ) -> Response {
        let Exchange { mut visit, peer, carrier, arrived, deadline, mut memory } = exchange;
        let payer = Payer::of(peer, visit.principal.as_ref());
        let tape = match self.parse(&message, payer, &mut memory) {
            Ok(tape) => tape,
            Err(error) => return error.answering(IdScanner::scan(&message)),
        };
        let tracked = match (&carrier, Envelope::id_of(tape.root())) {
            (Carrier::Stream(connection), Some(id)) => Some(connection.track(id)),
            _ => None,
        };
        visit.client_name = accept::client_name(tape.root(), &carrier);
        visit.meta = accept::own_meta(tape.root());
        let step = {
            let caller = Caller::new(*visit, &self.engine.provided);
            let sender = Sender {
                caller,
                peer,
                carrier: &carrier,
                arrived,
                deadline,
                memory: &memory,
                outlet,
            };
            unless_cancelled(tracked.as_ref(), pin!(self.begin(tape.root(), &sender))).await
        };
        // A function may run for long, and its arguments are built.
        drop(tape);
        drop(message);
        let response = match step {
            Some(Step::Answered(response)) => Some(response),
            Some(Step::Calling(call)) => {
                unless_cancelled(tracked.as_ref(), pin!(self.finish(call, memory))).await
            }
            None => None,
        };
        response.unwrap_or(Response::SILENT)
    }

    /// The reply to a message whose credentials could not be checked, or did not hold.
    pub fn refuse(&self, message: &[u8], peer: Peer, refusal: Refusal) -> Response {
        let refusal = self.engine.limits.take_other(Payer::at(peer)).err().unwrap_or(refusal);
        let status = status_of(refusal.error.code());
        RpcError::from(refusal).with_status(status).answering(IdScanner::scan(message))
    }

    fn parse<'a>(
        &self,
        message: &'a [u8],
        payer: Option<Payer<'_>>,
        memory: &mut Grant,
    ) -> Result<json::Tape<'a>, RpcError> {
        let limits = &self.engine.limits;
        limits.admit_message(payer, message.len())?;
        let parsed = memory.parse(message).map_err(RpcError::from);
        let parsed = parsed.and_then(|()| Ok(json::parse(message, self.settings.max_depth)?));
        parsed.map_err(|error| limits.take_other(payer).map_or_else(RpcError::from, |()| error))
    }

    /// Does all that needs the message.
    async fn begin(&self, message: Json<'_>, sender: &Sender<'_>) -> Step {
        let refuse =
            |error: RpcError| Step::Answered(error.into_response(Envelope::id_of(message)));
        let catalog = self.engine.catalog.load();
        let payer = Payer::of(sender.peer, sender.caller.principal());
        // A call has a limit of its own, and counts as another request only if it runs nothing.
        let is_call = matches!(
            message.get("method").and_then(Json::as_str),
            Some("tools/call" | "prompts/get" | "resources/read")
        );
        if !is_call && let Err(refusal) = self.engine.limits.take_other(payer) {
            return refuse(refusal.into());
        }
        let step = match self.accept(message, sender, &catalog) {
            Ok(Some((method, request))) => {
                self.answer(method, &request).await.unwrap_or_else(refuse)
            }
            Ok(None) => Step::Answered(Response::SILENT),
            // Only HTTP has a way to refuse a notification.
            Err(_)
                if Envelope::is_notification(message)
                    && !matches!(sender.carrier, Carrier::Http) =>
            {
                Step::Answered(Response::SILENT)
            }
            Err(error) => refuse(error),
        };
        if !is_call || matches!(&step, Step::Calling(call) if !call.was_turned_away()) {
            return step;
        }
        match (self.engine.limits.take_other(payer), &step) {
            (Err(refusal), Step::Answered(_)) => refuse(refusal.into()),
            _ => step,
        }
    }

    async fn answer(&self, method: &str, request: &Request<'_>) -> Result<Step, RpcError> {
        let Catalog { tools, prompts, resources, .. } = request.catalog;
        let serves = Serves::of(request.catalog);
        let legacy = !request.version.is_modern();
        let response = match method {
            "tools/call" if serves.tools => return self.call_tool(request).await,
            // Boxed, so that their size is not a cost of every tool call.
            "prompts/get" if serves.prompts => return Box::pin(self.get_prompt(request)).await,
            "resources/read" if serves.resources => {
                return Box::pin(self.read_resource(request)).await;
            }
            "completion/complete" if serves.completions => Box::pin(self.complete(request)).await?,
            "tools/list" if serves.tools => {
                self.list("tools", tools, &tools.plain, request).await?
            }
            "prompts/list" if serves.prompts => {
                self.list("prompts", prompts, &prompts.plain, request).await?
            }
            "resources/list" if serves.resources => Box::pin(self.list_resources(request)).await?,
            "resources/templates/list" if serves.resources => {
                self.list("resourceTemplates", resources, &resources.templates, request).await?
            }
            "server/discover" => self.greeting.discover(request),
            "initialize" if legacy => self.greeting.initialize(request),
            "ping" if legacy => request.reply.members(b""),
            _ => return Err(RpcError::method_not_found(method, request.version)),
        };
        Ok(Step::Answered(response))
    }
}
