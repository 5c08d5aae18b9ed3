//! Runs a function under its deadline. A read is dropped when nobody waits for it any more.
//! A write that has begun runs to its end, since stopping it halfway could leave anything behind.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};
use tracing::Instrument;

use super::budget;
use crate::tool::context::Context;
use crate::tool::definition::Job;
use crate::tool::error::{Detail, ToolError};
use crate::tool::returns::Output;

pub(crate) struct Runner {
    deadline: Duration,
    capacity: u32,
    /// One permit for each function that is running, also after its caller has gone.
    in_flight: Arc<Semaphore>,
}

impl Runner {
    pub fn new(deadline: Duration, capacity: u32) -> Self {
        // A longer deadline could overflow an `Instant`.
        let deadline = deadline.min(Duration::from_hours(24 * 365));
        Self { deadline, capacity, in_flight: Arc::new(Semaphore::new(capacity as usize)) }
    }

    /// Runs a tool's own function.
    pub(super) fn run(
        &self,
        job: Job,
        context: &Context<'_>,
        started: Instant,
    ) -> impl Future<Output = Result<Output, ToolError>> {
        self.supervise(job, context, started, !context.entry.spec.hints.read_only)
    }

    /// Runs a function that changes nothing, such as a summary.
    pub(super) fn look(
        &self,
        job: Job,
        context: &Context<'_>,
        started: Instant,
    ) -> impl Future<Output = Result<Output, ToolError>> {
        self.supervise(job, context, started, false)
    }

    async fn supervise(
        &self,
        job: Job,
        context: &Context<'_>,
        started: Instant,
        writes: bool,
    ) -> Result<Output, ToolError> {
        let permit = Arc::clone(&self.in_flight).try_acquire_owned().map_err(|_| {
            ToolError::rate_limited(
                "The server is busy, and did not start this call. Try again in a second.",
            )
            .with_detail(Detail::RetryAfter(Duration::from_secs(1)))
        })?;
        let mut running = Running { unfinished: Some((job, permit)), context, writes };
        // Most calls end at once, and then need no timer.
        if let Some(result) = (&mut running).now_or_never() {
            return result;
        }
        timeout_at(started + self.deadline, running).await.unwrap_or_else(|_| {
            Err(ToolError::upstream_unavailable(if writes {
                "This is taking too long, but it may still complete. Check whether it did before trying again."
            } else {
                "This took too long and was stopped. Try again later, or ask for less."
            }))
        })
    }

    /// Waits until no function is running.
    pub async fn drain(&self) {
        drop(self.in_flight.acquire_many(self.capacity).await);
    }
}

struct Running<'a> {
    unfinished: Option<(Job, OwnedSemaphorePermit)>,
    context: &'a Context<'a>,
    writes: bool,
}

impl Future for Running<'_> {
    type Output = Result<Output, ToolError>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        let Some((job, _)) = &mut self.unfinished else { return Poll::Pending };
        let result = match catch_unwind(AssertUnwindSafe(|| job.as_mut().poll(task))) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(result)) => result,
            Err(panic) => Err(panicked(&*panic, self.writes)),
        };
        self.unfinished = None;
        Poll::Ready(result.map_err(|error| budget::shorten(error, self.context.entry)))
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let Some((job, permit)) = self.unfinished.take() else { return };
        if let Some(signals) = self.context.signals.get() {
            let _already_set = signals.cancelled.set(());
        }
        let (spec, writes) = (self.context.entry.spec, self.writes);
        // A thread cannot be stopped, so a blocking read keeps its permit to its end as well.
        if (writes || spec.blocking)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let rest = async move {
                let result = AssertUnwindSafe(job).catch_unwind().await;
                if let Err(error) = result.unwrap_or_else(|panic| Err(panicked(&*panic, writes))) {
                    error.log(spec.name);
                }
                drop(permit);
            };
            runtime.spawn(rest.in_current_span());
        }
    }
}

pub(super) fn panicked(panic: &(dyn Any + Send), while_writing: bool) -> ToolError {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let cause =
        format!("panicked: {}", text.or(panic.downcast_ref().copied()).unwrap_or("no message"));
    if while_writing {
        let message = "Something went wrong on the server, perhaps after the action took effect. Check before trying again.";
        return ToolError::internal(message).with_cause(cause);
    }
    cause.into()
}
