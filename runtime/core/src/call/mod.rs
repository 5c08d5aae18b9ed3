//! The one path that every call takes, by whichever surface it came:
//! exposure → rate limit → access → validate → confirm → slot → run → budget → report.

pub(crate) mod access;
mod budget;
pub(crate) mod confirm;
pub(crate) mod ending;
pub(crate) mod hooks;
pub(crate) mod limiter;
pub(crate) mod memory;
pub(crate) mod peer;
mod pool;
pub(crate) mod rate;
pub(crate) mod record;
pub(crate) mod refusal;
mod report;
pub(crate) mod rounds;
pub(crate) mod run;
pub(crate) mod slots;
pub(crate) mod store;
mod summary;

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tracing::Instrument;

use self::confirm::{Confirmations, Gate};
use self::ending::{Ending, Reply, Stop};
use self::hooks::Hooks;
use self::memory::{Grant, Memory};
use self::peer::{Payer, Peer};
use self::rate::Limits;
use self::refusal::Refusal;
use self::report::Report;
use self::rounds::{Answers, Rounds};
use self::run::{Run, Started};
use self::slots::{Slot, Slots};
use self::store::RunOutcome;
use crate::host::{self, Instant};
use crate::json::{Json, Tape};
use crate::shape::validate::{Invalid, Options};
use crate::tool::caller::Caller;
use crate::tool::catalog::{Catalog, Entry};
use crate::tool::completion::{Completer, Completion};
use crate::tool::context::{Context, Provided};
use crate::tool::error::ToolError;
use crate::tool::progress::Progress;
use crate::tool::returns::Output;

/// How long a reply is given to go out once its write has ended.
const TO_ANSWER: Duration = Duration::from_secs(1);

pub(crate) struct Engine {
    pub catalog: Catalog,
    pub provided: Arc<Provided>,
    pub lenient: bool,
    pub ignored_keys: Vec<String>,
    pub list_protected: bool,
    /// Whether any function takes `Progress`. If none does, no queue is made for it.
    pub reports_progress: bool,
    pub deadline: Duration,
    pub limits: Limits,
    pub confirmations: Confirmations,
    pub slots: Arc<Slots>,
    pub memory: Memory,
    pub hooks: Option<Arc<Hooks>>,
}

pub(crate) struct Call<'a> {
    pub entry: &'a Arc<Entry>,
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
pub(crate) enum Begun {
    Ended(Ending),
    Running(Run),
}

impl Begun {
    /// Whether a limit refused the call, which so counts against none of them.
    pub fn was_turned_away(&self) -> bool {
        matches!(self, Self::Ended(Err(stop)) if stop.is_limit())
    }

    pub async fn end(self, memory: Grant) -> Ending {
        match self {
            Self::Ended(ending) => ending,
            Self::Running(run) => run.end(memory).await,
        }
    }
}

enum Prepared {
    Started(Started),
    /// The person has yet to confirm.
    Held(Reply),
}

impl Engine {
    /// Takes a call as far as building its arguments. The function itself has not been entered.
    pub async fn begin(&self, mut call: Call<'_>) -> Begun {
        let spec = call.entry.spec;
        let deadline = call.arrived + self.deadline;
        call.caller.tool = spec.name;
        let report = Report::new(spec, self.hooks.as_ref(), &call.caller, call.arrived);
        let preparing = AssertUnwindSafe(self.prepare(&call)).catch_unwind();
        let ending = match host::before(deadline, pin!(preparing.instrument(report.span.clone())))
            .await
        {
            Some(Ok(Ok(Prepared::Started(started)))) => {
                return Begun::Running(Run::new(Arc::clone(call.entry), started, report, deadline));
            }
            Some(Ok(Ok(Prepared::Held(reply)))) => Ok(reply),
            Some(Ok(Err(stop))) => Err(stop),
            Some(Err(panic)) => Err(run::panicked(&*panic, false).into()),
            None => Err(run::too_long(false).into()),
        };
        report.end(&ending);
        Begun::Ended(ending)
    }

    async fn prepare(&self, call: &Call<'_>) -> Result<Prepared, Stop> {
        let Call { entry, caller, progress, .. } = call;
        let payer = Payer::of(call.peer, caller.principal());
        self.limits.take(entry, payer).await?;
        access::admit(&entry.spec.access, caller)?;
        let valid = self.validate(call)?;
        let context = Context::new(entry, valid.root(), caller.clone(), progress.clone());
        if entry.takes_rounds() {
            // Boxed, so that the calls which need neither stay small.
            return Box::pin(self.prepare_with_input(context, call.answers, payer)).await;
        }
        let slot = self.slot_for(entry, payer)?;
        let job = (entry.spec.start)(&context)?;
        Ok(Prepared::Started(Started {
            job,
            signals: context.signals.into_inner(),
            rounds: None,
            slot,
        }))
    }

    fn slot_for(&self, entry: &Arc<Entry>, payer: Option<Payer<'_>>) -> Result<Slot, Refusal> {
        self.slots.take(payer, Some(entry).filter(|entry| !entry.spec.hints.read_only))
    }

    fn validate<'a>(&self, call: &Call<'a>) -> Result<Tape<'a>, Refusal> {
        let options = Options {
            lenient: self.lenient || call.textual,
            ignored_keys: &self.ignored_keys,
            null_is_unknown: false,
            budget: Some(call.memory),
        };
        call.entry.input.validate(call.arguments, options).map_err(|invalid| match invalid {
            Invalid::Faults(faults) => {
                let report = faults.report(format_args!("call {} again", call.entry.spec.name));
                let error = ToolError::invalid_input(report);
                faults.argument.into_iter().fold(error, ToolError::with_argument).into()
            }
            Invalid::Busy => Refusal::busy(),
        })
    }

    /// Prepares a function that needs the person's confirmation, or may ask for input.
    async fn prepare_with_input(
        &self,
        mut context: Context<'_>,
        answers: Answers<'_>,
        payer: Option<Payer<'_>>,
    ) -> Result<Prepared, Stop> {
        let mut rounds = Rounds::resume(&mut context, answers)?;
        let mut ticket = None;
        if context.entry.spec.hints.consequential {
            match self.confirm(&context, &rounds, payer).await? {
                Gate::Open(claimed) => ticket = Some(claimed),
                Gate::Shut(reply) => return Ok(Prepared::Held(reply)),
            }
            context.caller.confirmed = true;
        }
        let slot = self.slot_for(context.entry, payer);
        if let (Some(ticket), Err(_)) = (&ticket, &slot) {
            ticket.settle(RunOutcome::NotRun).await;
        }
        let slot = slot?;
        let job = (context.entry.spec.start)(&context);
        let job = match ticket {
            Some(ticket) => {
                rounds.carry(ticket.renewed(&rounds));
                ticket.settling(job, context.ask.clone())
            }
            None => job?,
        };
        // Only questions need the rounds again, and their binding is as large as the arguments.
        let rounds = context.entry.asks.then(|| Box::new(rounds));
        Ok(Prepared::Started(Started { job, signals: context.signals.into_inner(), rounds, slot }))
    }

    /// Runs an argument's `complete` function, behind the limits of its prompt or resource.
    pub async fn complete(
        &self,
        call: Call<'_>,
        completer: Completer,
        completion: Completion,
    ) -> Result<Output, Refusal> {
        let payer = Payer::of(call.peer, call.caller.principal());
        self.limits.take(call.entry, payer).await?;
        let _slot = self.slots.take(payer, None)?;
        let running = run::run_read_only(completer(completion), call.entry);
        let output = host::before(call.arrived + self.deadline, running).await;
        let output = output.unwrap_or_else(|| Err(run::too_long(false)));
        Ok(output.inspect_err(|error| error.log(call.entry.spec.name))?)
    }

    /// Waits until no function is running, and the hooks have had every record.
    pub async fn drain(&self) {
        host::until(|| self.slots.is_idle()).await;
        if let Some(hooks) = &self.hooks {
            hooks.flush().await;
        }
    }

    /// Waits until `all_answered`, or else for the `grace` and then for each write to be answered.
    pub async fn wind_down(&self, grace: Duration, all_answered: impl Future<Output = ()>) {
        if let Some(writes) = self.slots.running_writes() {
            tracing::warn!(
                "shutting down once these writes have ended, or at a second signal: {writes}"
            );
        }
        let patience = async {
            host::sleep(grace.saturating_sub(TO_ANSWER)).await;
            loop {
                host::until(|| self.slots.running_writes().is_none()).await;
                host::sleep(TO_ANSWER).await;
                if self.slots.running_writes().is_none() {
                    break;
                }
            }
        };
        futures_util::future::select(pin!(all_answered), pin!(patience)).await;
    }
}
