//! Progress reports from a running function.

use std::sync::Arc;

use serde_json::Value;

use super::outlet::{Notice, Outlet};
use crate::host::Mutex;

/// A context parameter that tells the client how far a call has got.
///
/// It does nothing unless the client asked for progress. It never waits: reports that a slow
/// reader has no room for are dropped.
#[derive(Clone, Debug, Default)]
pub struct Progress(Option<Arc<Listener>>);

#[derive(Debug)]
struct Listener {
    token: Value,
    outlet: Outlet,
    /// The protocol wants each report to be further on than the last.
    last: Mutex<f64>,
}

/// A number of steps in any number type, or `None`.
pub trait Steps {
    #[doc(hidden)]
    fn count(self) -> Option<f64>;
}

macro_rules! steps {
    ($($number:ty)*) => {$(
        #[allow(clippy::cast_precision_loss, clippy::cast_lossless, reason = "progress is a float")]
        impl Steps for $number {
            fn count(self) -> Option<f64> {
                Some(self as f64)
            }
        }
    )*};
}
steps!(u8 u16 u32 u64 usize i32 i64 f32 f64);

impl Steps for Option<f64> {
    fn count(self) -> Self {
        self
    }
}

impl Progress {
    pub(crate) fn new(token: Value, outlet: Outlet) -> Self {
        Self(Some(Arc::new(Listener { token, outlet, last: Mutex::new(f64::NEG_INFINITY) })))
    }

    /// Reports that `done` steps of `total` are done. Pass `None` if the total is unknown.
    pub fn report(&self, done: impl Steps, total: impl Steps) {
        self.send(done.count(), total.count(), None);
    }

    /// Reports progress with a message for the person.
    pub fn report_with(&self, done: impl Steps, total: impl Steps, message: &str) {
        self.send(done.count(), total.count(), Some(message));
    }

    fn send(&self, done: Option<f64>, total: Option<f64>, message: Option<&str>) {
        let (Some(listener), Some(done)) = (&self.0, done) else { return };
        let mut last = listener.last.lock();
        let report = || Notice::Progress {
            token: listener.token.clone(),
            done,
            total: total.filter(|total| total.is_finite()),
            message: message.map(Into::into),
        };
        if done.is_finite() && done > *last && listener.outlet.offer(report) {
            *last = done;
        }
    }
}
