//! Takes a call as far as building its arguments. The function itself is not entered.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use tracing::Instrument;

use super::access;
use super::budget::Budgeted;
use super::confirm::Ticket;
use super::ending::Stop;
use super::engine::Engine;
use super::memory::Grant;
use super::peer::{Payer, Peer};
use super::refusal::Refusal;
use super::report::Report;
use super::rounds::{Answers, Rounds};
use super::run::{self, Run, Started};
use super::slots::Slot;
use super::store::RunOutcome;
use crate::catalog::Descriptor;
use crate::host::{self, Instant};
use crate::json::{Json, Tape};
use crate::shape::{Invalid, Options};
use crate::tool::{Ask, Caller, Completer, Completion, Context, Handler, Progress, ToolError};

pub(crate) struct Call<'a> {
    pub descriptor: &'a Arc<Descriptor>,
    pub arguments: Json<'a>,
    /// The arguments came as strings, as those of a prompt, a URI or a query do.
    pub textual: bool,
    pub caller: Caller,
    pub peer: Peer,
    /// When the request had come in whole, from which the deadline counts.
    pub arrived: Instant,
    pub memory: &'a Grant,
    pub progress: Progress,
    pub answers: Answers<'a>,
}

/// A call once it needs its message no more.
#[expect(clippy::large_enum_variant, reason = "it is matched at once, and never stored")]
pub(crate) enum Begun<T: Budgeted> {
    Stopped(Stop),
    Running(Run<T>),
}

impl<T: Budgeted> Begun<T> {
    /// Whether a limit refused the call, which so counts against none of them.
    pub fn was_turned_away(&self) -> bool {
        matches!(self, Self::Stopped(stop) if stop.is_limit())
    }

    pub async fn end(self, memory: Grant) -> Result<T, Stop> {
        match self {
            Self::Stopped(stop) => Err(stop),
            Self::Running(run) => run.end(memory).await,
        }
    }
}

impl Engine {
    pub async fn begin<T: Budgeted>(&self, mut call: Call<'_>, handler: &Handler<T>) -> Begun<T> {
        let descriptor = call.descriptor;
        let deadline = call.arrived + self.policy.deadline;
        call.caller.tool.clone_from(&descriptor.spec.name);
        let report = Report::new(descriptor, self.hooks.as_ref(), &call.caller, call.arrived);
        let preparing = AssertUnwindSafe(self.prepare(&call, handler)).catch_unwind();
        let stop = match host::before(deadline, pin!(preparing.instrument(report.span.clone())))
            .await
        {
            Some(Ok(Ok(started))) => return Begun::Running(Run::new(started, report, deadline)),
            Some(Ok(Err(stop))) => stop,
            Some(Err(panic)) => run::panicked(&*panic, false).into(),
            None => run::too_long(false).into(),
        };
        report.end(Some(&stop));
        Begun::Stopped(stop)
    }

    async fn prepare<T: Budgeted>(
        &self,
        call: &Call<'_>,
        handler: &Handler<T>,
    ) -> Result<Started<T>, Stop> {
        let descriptor = call.descriptor;
        let payer = Payer::of(call.peer, call.caller.principal());
        self.limits.take(descriptor, payer).await?;
        access::admit(&descriptor.spec.access, &call.caller)?;
        let valid = self.validate(call)?;
        let mut context = Context {
            kind: descriptor.kind,
            input: &descriptor.input,
            arguments: valid.root(),
            text_budget: descriptor.text_budget,
            caller: call.caller.clone(),
            progress: call.progress.clone(),
            ask: None,
            signals: OnceLock::new(),
        };
        let (slot, rounds, ticket) = if descriptor.takes_rounds() {
            // Boxed, so that the calls which need neither stay small.
            Box::pin(self.resume(call, &mut context, payer)).await?
        } else {
            (self.slots.take(payer, Some(descriptor))?, None, None)
        };
        let job = handler.start(&context);
        let job = match ticket {
            Some(ticket) => ticket.settling(job, context.ask),
            None => job?,
        };
        Ok(Started { job, signals: context.signals.into_inner(), rounds, slot })
    }

    fn validate<'a>(&self, call: &Call<'a>) -> Result<Tape<'a>, Refusal> {
        let Descriptor { input, spec, .. } = &**call.descriptor;
        let options = Options {
            lenient: self.policy.lenient || call.textual,
            ignored_keys: &self.policy.ignored_keys,
            null_is_unknown: false,
            budget: Some(call.memory),
        };
        input.validate(call.arguments, options).map_err(|invalid| match invalid {
            Invalid::Faults(faults) => {
                let error = ToolError::invalid_input(
                    faults.report(format_args!("call {} again", spec.name)),
                );
                faults.argument.into_iter().fold(error, ToolError::with_argument).into()
            }
            Invalid::Busy => Refusal::busy(),
        })
    }

    /// Clears a call that needs the person's confirmation, or may ask for input.
    async fn resume(
        &self,
        call: &Call<'_>,
        context: &mut Context<'_>,
        payer: Option<Payer<'_>>,
    ) -> Result<(Slot, Option<Box<Rounds>>, Option<Ticket>), Stop> {
        let descriptor = call.descriptor;
        context.ask = descriptor.asks.then(Ask::default);
        let mut rounds = Rounds::resume(context, call.answers, call.memory)?;
        let mut ticket = None;
        if descriptor.spec.hints.consequential {
            let claimed = self.confirm(descriptor, context, &rounds, payer).await?;
            context.caller.confirmed = true;
            rounds.carry(claimed.renewed(&rounds));
            ticket = Some(claimed);
        }
        let slot = self.slots.take(payer, Some(descriptor));
        if let (Some(ticket), Err(_)) = (&ticket, &slot) {
            ticket.settle(RunOutcome::NotRun).await;
        }
        // Only questions need the rounds again, and their binding is as large as the arguments.
        Ok((slot?, descriptor.asks.then(|| Box::new(rounds)), ticket))
    }

    /// Runs an argument's `complete` function, behind the limits of its prompt or resource.
    pub async fn complete(
        &self,
        call: Call<'_>,
        completer: Completer,
        completion: Completion,
    ) -> Result<Vec<String>, Refusal> {
        let payer = Payer::of(call.peer, call.caller.principal());
        self.limits.take(call.descriptor, payer).await?;
        let _slot = self.slots.take(payer, None)?;
        let running = run::run_read_only(completer(completion), call.descriptor);
        let values = host::before(call.arrived + self.policy.deadline, running).await;
        let values = values.unwrap_or_else(|| Err(run::too_long(false)));
        Ok(values.inspect_err(|error| error.log(&call.descriptor.spec.name))?)
    }
}
