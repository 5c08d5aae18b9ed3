//! Says who called: to `tracing`, and to the hooks of `on_tool_call`.

use std::sync::Arc;
use std::time::SystemTime;

use tracing::Span;
use tracing::field::Empty;

use super::ending::{Ending, Reply, Stop};
use super::hooks::Hooks;
use super::record::{CallOutcome, CallRecord};
use super::refusal::Refusal;
use crate::host::Instant;
use crate::tool::caller::Caller;
use crate::tool::definition::{Role, Spec};
use crate::tool::error::ErrorCode;

/// A call that has begun. It reports when it is dropped, so one that is abandoned is reported too.
pub(super) struct Report {
    pub span: Span,
    spec: &'static Spec,
    to: Option<(Arc<Hooks>, Caller)>,
    started: Instant,
    outcome: CallOutcome,
    argument: Option<String>,
    was_turned_away: bool,
}

impl Report {
    pub fn new(
        spec: &'static Spec,
        hooks: Option<&Arc<Hooks>>,
        caller: &Caller,
        started: Instant,
    ) -> Self {
        let hooks = hooks.filter(|_| spec.role == Role::Tool);
        Self {
            span: span(spec),
            spec,
            to: hooks.map(|hooks| (Arc::clone(hooks), caller.clone())),
            started,
            outcome: CallOutcome::Cancelled,
            argument: None,
            was_turned_away: false,
        }
    }

    pub fn end(mut self, ending: &Ending) {
        self.outcome = match ending {
            Ok(Reply::Result(_)) => CallOutcome::Success,
            Ok(Reply::Confirm(_)) | Err(Stop::Asks { .. }) => CallOutcome::Asked,
            Err(Stop::BadState) => CallOutcome::Error(ErrorCode::InvalidInput),
            Err(Stop::Failed(Refusal { error, .. }) | Stop::Lacks(_, error)) => {
                self.span.in_scope(|| error.log(self.spec.name));
                self.argument = error.argument().filter(|_| self.to.is_some()).map(Into::into);
                CallOutcome::Error(error.code())
            }
        };
        self.was_turned_away = ending.as_ref().is_err_and(Stop::is_limit);
        if let CallOutcome::Error(code) = self.outcome {
            self.span.record("error.type", code.as_str());
        }
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        let Some((hooks, caller)) = &self.to else { return };
        let record = CallRecord {
            tool: self.spec.name,
            outcome: self.outcome,
            argument: self.argument.take(),
            at: SystemTime::now(),
            duration: self.started.elapsed(),
            surface: caller.surface(),
            agent: caller.assistant(),
            count: 1,
        };
        if self.was_turned_away { hooks.tally(record) } else { hooks.report(record) }
    }
}

/// A span with the attribute names of OpenTelemetry's conventions for MCP.
fn span(spec: &Spec) -> Span {
    let (method, tool, prompt, uri) = match spec.role {
        Role::Tool => ("tools/call", Some(spec.name), None, None),
        Role::Prompt => ("prompts/get", None, Some(spec.name), None),
        Role::Resource { uri, .. } => ("resources/read", None, None, Some(uri)),
    };
    tracing::info_span!(
        "mcp.server",
        otel.name = %format_args!("{method} {}", spec.name),
        otel.kind = "server",
        mcp.method.name = method,
        gen_ai.operation.name = tool.and(Some("execute_tool")),
        gen_ai.tool.name = tool,
        gen_ai.prompt.name = prompt,
        mcp.resource.uri = uri,
        "error.type" = Empty,
    )
}
