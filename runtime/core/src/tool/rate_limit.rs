//! A limit on calls.

use std::num::NonZeroU32;
use std::time::Duration;

/// How many calls one caller may make in a period. All of them may come at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RateLimit {
    pub(crate) calls: NonZeroU32,
    pub(crate) period: Duration,
}

impl RateLimit {
    /// This many calls in each `period`.
    ///
    /// # Panics
    ///
    /// If either is zero.
    #[track_caller]
    pub const fn new(calls: u32, period: Duration) -> Self {
        assert!(!period.is_zero(), "a rate limit needs a period longer than zero");
        Self {
            calls: NonZeroU32::new(calls).expect("a rate limit allows at least one call"),
            period,
        }
    }

    /// This many calls a minute.
    ///
    /// # Panics
    ///
    /// If `calls` is zero.
    #[track_caller]
    pub const fn per_minute(calls: u32) -> Self {
        Self::new(calls, Duration::from_mins(1))
    }

    pub(crate) fn times(self, factor: u32) -> Self {
        Self::new(self.calls().saturating_mul(factor), self.period)
    }

    /// The calls allowed in one period.
    pub const fn calls(self) -> u32 {
        self.calls.get()
    }

    /// The time in which the allowance refills.
    pub const fn period(self) -> Duration {
        self.period
    }
}
