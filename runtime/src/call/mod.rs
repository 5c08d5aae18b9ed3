//! The one path that every call takes, by whichever surface it came:
//! exposure → rate limit → access → validate → confirm → run → budget → report.

pub(crate) mod access;
mod budget;
pub(crate) mod confirm;
pub(crate) mod rate;
pub(crate) mod report;
pub(crate) mod rounds;
pub(crate) mod run;
pub(crate) mod store;
mod summary;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::time::Instant;
use tracing::Instrument;

use self::confirm::{Confirmations, Gate};
use self::rate::{Limits, Peer};
use self::report::Reporter;
use self::rounds::{Answers, Rounds};
use self::run::Runner;
use self::store::RunOutcome;
use crate::json::Json;
use crate::shape::validate::Options;
use crate::tool::ask::{Capability, Requests};
use crate::tool::caller::Caller;
use crate::tool::catalog::{Catalog, Entry};
use crate::tool::completion::{Completer, Completion};
use crate::tool::context::{Context, Provided};
use crate::tool::error::{Detail, ToolError};
use crate::tool::progress::Progress;
use crate::tool::returns::Output;

pub(crate) struct Engine {
    pub catalog: Catalog,
    pub provided: Arc<Provided>,
    pub lenient: bool,
    pub ignored_keys: Vec<String>,
    pub list_protected: bool,
    /// Whether any function takes `Progress`. If none does, no queue is made for it.
    pub reports_progress: bool,
    pub limits: Limits,
    pub confirmations: Confirmations,
    pub runner: Runner,
    pub reporter: Option<Reporter>,
}

pub(crate) struct Call<'a> {
    pub entry: &'a Entry,
    pub arguments: Json<'a>,
    /// The arguments came as strings, as those of a prompt, a URI or a query do.
    pub textual: bool,
    pub caller: Caller,
    pub peer: Peer,
    pub progress: Progress,
    pub answers: Answers<'a>,
}

impl<'a> Call<'a> {
    pub fn new(entry: &'a Entry, arguments: Json<'a>, caller: Caller, peer: Peer) -> Self {
        let (progress, answers) = (Progress::default(), Answers::default());
        Self { entry, arguments, textual: false, caller, peer, progress, answers }
    }
}

/// How a call ends when it gives no result.
pub(crate) enum Stop {
    Failed(ToolError),
    /// The client must answer these requests and call again with the state.
    Asks {
        requests: Requests,
        state: String,
    },
    /// The function would ask, but the client has not declared these.
    Lacks(Vec<Capability>, ToolError),
    /// The request's state is forged, expired or from another request.
    BadState,
}

impl From<ToolError> for Stop {
    fn from(error: ToolError) -> Self {
        Self::Failed(error)
    }
}

pub(crate) enum Reply {
    Result(Output),
    /// The first half of the confirm step, as a JSON object.
    Confirm(Vec<u8>),
}

impl Engine {
    pub async fn call(&self, mut call: Call<'_>) -> Result<Reply, Stop> {
        let (entry, started) = (call.entry, Instant::now());
        call.caller.tool = entry.spec.name;
        // Reports when it is dropped, so a call that the client abandons is reported too.
        let mut record = report::Pending::new(self.reporter.as_ref(), &call, started);
        let attempt = AssertUnwindSafe(self.attempt(&call, started)).catch_unwind();
        let ending = attempt.instrument(record.span.clone()).await;
        let ending = ending.unwrap_or_else(|panic| Err(run::panicked(&*panic, false).into()));
        record.end(&ending);
        ending
    }

    async fn attempt(&self, call: &Call<'_>, started: Instant) -> Result<Reply, Stop> {
        let Call { entry, caller, progress, .. } = call;
        self.limits.take(entry, caller, call.peer).await?;
        access::admit(&entry.spec.access, caller)?;

        let options = Options {
            lenient: self.lenient || call.textual,
            ignored_keys: &self.ignored_keys,
            ..Options::default()
        };
        let valid = entry.input.validate(call.arguments, options).map_err(|faults| {
            let report = faults.report(format_args!("call {} again", entry.spec.name));
            faults
                .argument
                .into_iter()
                .fold(ToolError::invalid_input(report), ToolError::with_argument)
        })?;
        let context = Context::new(entry, valid.root(), caller.clone(), progress.clone());

        if entry.takes_rounds() {
            // Boxed, so that the calls which need neither stay small.
            return Box::pin(self.converse(context, call.answers, started)).await;
        }
        let output = self.runner.run((entry.spec.start)(&context)?, &context, started).await?;
        Ok(Reply::Result(budget::enforce(output, &context)?))
    }

    /// Runs a function that needs the person's confirmation, or may ask for input.
    async fn converse(
        &self,
        mut context: Context<'_>,
        answers: Answers<'_>,
        started: Instant,
    ) -> Result<Reply, Stop> {
        let rounds = Rounds::resume(&mut context, answers)?;
        let mut ticket = None;
        if context.entry.spec.hints.consequential {
            match self.confirm(&context, &rounds, started).await? {
                Gate::Open(claimed) => ticket = Some(claimed),
                Gate::Shut(reply) => return Ok(reply),
            }
            context.caller.confirmed = true;
        }
        let job = (context.entry.spec.start)(&context);
        let job = match &ticket {
            Some(ticket) => ticket.settling(job, context.ask.clone()),
            None => job?,
        };
        match self.runner.run(job, &context, started).await {
            Ok(output) => Ok(Reply::Result(budget::enforce(output, &context)?)),
            Err(error) => {
                // Only the runner says when to retry, and it does so without starting the job.
                if let (Some(ticket), Detail::RetryAfter(_)) = (&ticket, error.detail()) {
                    ticket.settle(RunOutcome::NotRun).await;
                }
                let carried = ticket.map(|ticket| ticket.renewed(&context, &rounds));
                Err(rounds.stop(&context, error, carried))
            }
        }
    }

    /// Runs an argument's `complete` function, behind the guards of its prompt or resource.
    pub async fn complete(
        &self,
        call: Call<'_>,
        completer: Completer,
        completion: Completion,
    ) -> Result<Output, ToolError> {
        let Call { entry, arguments, caller, progress, .. } = call;
        self.limits.take(entry, &caller, call.peer).await?;
        let context = Context::new(entry, arguments, caller, progress);
        let output = self.runner.look(completer(completion), &context, Instant::now()).await;
        output.inspect_err(|error| error.log(entry.spec.name))
    }
}
