//! Hands records to the hooks of `on_tool_call`, which run on a thread behind a bounded queue.

use std::collections::HashMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::record::CallRecord;
use crate::host::Mutex;
use crate::host::thread::{self, Instant};
use crate::tool::Surface;

pub(crate) type Hook = Box<dyn FnMut(&CallRecord) + Send>;

const QUEUE: usize = 4096;
/// How often the calls that a limit turned away are reported, as one record for each tool.
const TALLY_PERIOD: Duration = Duration::from_secs(1);

pub(crate) struct Hooks {
    /// `None` only wakes the thread.
    queue: mpsc::SyncSender<Option<CallRecord>>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    turned_away: Mutex<HashMap<(String, Surface), CallRecord>>,
    /// Records that were made, that the hooks have had, and that they never will.
    made: AtomicU64,
    delivered: AtomicU64,
    dropped: AtomicU64,
}

impl Hooks {
    pub fn start(mut hooks: Vec<Hook>) -> io::Result<Self> {
        let (queue, records) = mpsc::sync_channel(QUEUE);
        let shared = Arc::new(Shared::default());
        let theirs = Arc::clone(&shared);
        thread::spawn("toolcast-hooks", move || theirs.serve(&records, &mut hooks))?;
        Ok(Self { queue, shared })
    }

    pub fn report(&self, record: CallRecord) {
        self.shared.made.fetch_add(1, Relaxed);
        if self.queue.try_send(Some(record)).is_err()
            && self.shared.dropped.fetch_add(1, Relaxed) == 0
        {
            tracing::warn!("an on_tool_call hook is too slow, so records are being dropped");
        }
    }

    /// Counts a call that a limit turned away. One by one, a flood of those would crowd out the rest.
    pub fn tally(&self, record: CallRecord) {
        let mut turned_away = self.shared.turned_away.lock();
        let tally = turned_away.entry((record.tool.clone(), record.surface));
        let tally = tally.or_insert_with(|| {
            self.shared.made.fetch_add(1, Relaxed);
            let _awake_if_full = self.queue.try_send(None);
            CallRecord { count: 0, ..record.clone() }
        });
        tally.count += 1;
        tally.principal.take_if(|known| Some(&*known) != record.principal.as_ref());
        if tally.agent != record.agent {
            tally.agent = "several".into();
        }
    }

    pub fn dropped(&self) -> u64 {
        self.shared.dropped.load(Relaxed)
    }

    /// Waits until the hooks have had every record so far, or have been stuck for five seconds.
    pub async fn flush(self: &Arc<Self>) {
        let hooks = Arc::clone(self);
        let _no_thread = thread::run(move || hooks.flush_blocking(Duration::from_secs(5))).await;
    }

    fn flush_blocking(&self, patience: Duration) {
        let Shared { made, delivered, dropped, .. } = &*self.shared;
        for tally in self.shared.take_tallies() {
            made.fetch_sub(1, Relaxed);
            self.report(tally);
        }
        let wanted = made.load(Relaxed);
        let behind = || wanted.saturating_sub(delivered.load(Relaxed) + dropped.load(Relaxed));
        let mut progress = (behind(), Instant::now());
        while behind() > 0 {
            if behind() < progress.0 {
                progress = (behind(), Instant::now());
            } else if progress.1.elapsed() > patience {
                tracing::error!(
                    records = behind(),
                    "an on_tool_call hook is stuck, so records are lost"
                );
                dropped.fetch_add(behind(), Relaxed);
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

/// For a program that ends without `drain`.
impl Drop for Hooks {
    fn drop(&mut self) {
        self.flush_blocking(Duration::from_secs(1));
    }
}

impl Shared {
    fn serve(&self, records: &mpsc::Receiver<Option<CallRecord>>, hooks: &mut [Hook]) {
        let mut tallied_at = Instant::now();
        loop {
            let is_tallying = !self.turned_away.lock().is_empty();
            let first = match records.recv_timeout(if is_tallying {
                TALLY_PERIOD
            } else {
                Duration::MAX
            }) {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.ok().flatten(),
            };
            // The reply goes out first, and one wake-up then serves many records.
            thread::sleep(Duration::from_millis(2));
            let mut batch: Vec<_> = first.into_iter().collect();
            if tallied_at.elapsed() >= TALLY_PERIOD {
                batch.extend(self.take_tallies());
                tallied_at = Instant::now();
            }
            for record in batch.into_iter().chain(records.try_iter().take(QUEUE).flatten()) {
                for hook in &mut *hooks {
                    if catch_unwind(AssertUnwindSafe(|| hook(&record))).is_err() {
                        tracing::error!(tool = record.tool, "an on_tool_call hook panicked");
                    }
                }
                self.delivered.fetch_add(1, Relaxed);
            }
        }
    }

    fn take_tallies(&self) -> Vec<CallRecord> {
        self.turned_away.lock().drain().map(|(_, tally)| tally).collect()
    }
}
