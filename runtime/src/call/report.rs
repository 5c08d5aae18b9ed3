//! Says who called: to `tracing`, and to the hooks of `on_tool_call`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;
use tracing::Span;
use tracing::field::Empty;

use super::{Call, Reply, Stop};
use crate::tool::caller::{Caller, Surface};
use crate::tool::definition::{Role, Spec};
use crate::tool::error::ErrorCode;

/// One tool call, without its arguments or its answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallRecord {
    /// The tool's name.
    pub tool: &'static str,
    /// How the call ended.
    pub outcome: CallOutcome,
    /// The declared argument that was first at fault, if the input was refused.
    pub argument: Option<String>,
    /// When the call ended.
    pub at: SystemTime,
    /// How long it took.
    pub duration: Duration,
    /// Where it said that it came from.
    pub surface: Surface,
    /// The agent's own name or its User-Agent, as [`Caller::assistant`] gives it.
    pub agent: String,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallOutcome {
    /// It gave a result.
    Success,
    /// It gave this error.
    Error(ErrorCode),
    /// It asked for a confirmation or for more input.
    Asked,
    /// The caller left before the end.
    Cancelled,
}

pub(crate) type Hook = Box<dyn FnMut(&CallRecord) + Send>;

/// Hands records to the hooks, which run on a thread of their own behind a bounded queue.
pub(crate) struct Reporter {
    queue: mpsc::SyncSender<CallRecord>,
    dropped: AtomicU64,
}

impl Reporter {
    const QUEUE: usize = 4096;

    pub fn start(mut hooks: Vec<Hook>) -> std::io::Result<Self> {
        let (queue, records) = mpsc::sync_channel(Self::QUEUE);
        std::thread::Builder::new().name("toolcast-hooks".into()).spawn(move || {
            while let Ok(first) = records.recv() {
                // The reply goes out first, and one wake-up then serves many records.
                std::thread::sleep(Duration::from_millis(2));
                for record in std::iter::once(first).chain(records.try_iter()) {
                    for hook in &mut hooks {
                        if catch_unwind(AssertUnwindSafe(|| hook(&record))).is_err() {
                            tracing::error!(tool = record.tool, "an on_tool_call hook panicked");
                        }
                    }
                }
            }
        })?;
        Ok(Self { queue, dropped: AtomicU64::new(0) })
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.load(Ordering::Relaxed)
    }
}

/// A call that has begun.
pub(super) struct Pending<'a> {
    pub span: Span,
    spec: &'static Spec,
    to: Option<(&'a Reporter, Caller)>,
    started: Instant,
    outcome: CallOutcome,
    argument: Option<String>,
}

impl<'a> Pending<'a> {
    pub fn new(reporter: Option<&'a Reporter>, call: &Call<'_>, started: Instant) -> Self {
        let spec = call.entry.spec;
        let to = reporter.filter(|_| spec.role == Role::Tool).map(|to| (to, call.caller.clone()));
        Self {
            span: span(spec),
            spec,
            to,
            started,
            outcome: CallOutcome::Cancelled,
            argument: None,
        }
    }

    pub fn end(&mut self, ending: &Result<Reply, Stop>) {
        self.outcome = match ending {
            Ok(Reply::Result(_)) => CallOutcome::Success,
            Ok(Reply::Confirm(_)) | Err(Stop::Asks { .. }) => CallOutcome::Asked,
            Err(Stop::BadState) => CallOutcome::Error(ErrorCode::InvalidInput),
            Err(Stop::Failed(error) | Stop::Lacks(_, error)) => {
                self.span.in_scope(|| error.log(self.spec.name));
                self.argument = error.argument().map(Into::into);
                CallOutcome::Error(error.code())
            }
        };
        if let CallOutcome::Error(code) = self.outcome {
            self.span.record("error.type", code.as_str());
        }
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let Some((reporter, caller)) = &self.to else { return };
        let record = CallRecord {
            tool: self.spec.name,
            outcome: self.outcome,
            argument: self.argument.take(),
            at: SystemTime::now(),
            duration: self.started.elapsed(),
            surface: caller.surface(),
            agent: caller.assistant(),
        };
        if reporter.queue.try_send(record).is_err()
            && reporter.dropped.fetch_add(1, Ordering::Relaxed) == 0
        {
            tracing::warn!("an on_tool_call hook is too slow, so records are being dropped");
        }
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
