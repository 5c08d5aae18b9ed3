//! One slot for each function that is running, also after its caller has gone.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::peer::Payer;
use super::pool::{Holder, Outlook, Pool};
use super::refusal::Refusal;
use crate::catalog::Descriptor;
use crate::host::Mutex;

/// What a caller may hold however busy the server is, of reads and again of writes.
const FOR_NEWCOMERS: usize = 2;

pub(crate) struct Slots {
    pool: Pool,
    /// How many writes of each tool are running. A tool stays in it once it has run.
    writes: Mutex<BTreeMap<String, usize>>,
}

pub(super) struct Slot {
    slots: Arc<Slots>,
    holder: Option<Holder>,
    writer: Option<Arc<Descriptor>>,
}

impl Slots {
    pub fn new(capacity: usize) -> Self {
        Self { pool: Pool::new(capacity), writes: Mutex::default() }
    }

    /// A slot for an entry's own function, or else for one that only reads.
    pub(super) fn take(
        self: &Arc<Self>,
        payer: Option<Payer<'_>>,
        of: Option<&Arc<Descriptor>>,
    ) -> Result<Slot, Refusal> {
        let writer = of.filter(|descriptor| descriptor.writes());
        let writes = writer.is_some();
        let holder = payer.map(|payer| self.pool.holder((payer, writes)));
        let is_fair = |outlook: Outlook| {
            // Writes go on when their callers leave, so the last eighth is kept for reads.
            let leaves_room = !writes || outlook.total <= outlook.capacity - outlook.capacity / 8;
            leaves_room && outlook.held <= outlook.free().max(FOR_NEWCOMERS)
        };
        if !self.pool.take(holder, 1, is_fair) {
            return Err(Refusal::busy());
        }
        if let Some(tool) = writer {
            let mut writes = self.writes.lock();
            match writes.get_mut(&*tool.spec.name) {
                Some(count) => *count += 1,
                None => drop(writes.insert(tool.spec.name.to_string(), 1)),
            }
        }
        Ok(Slot { slots: Arc::clone(self), holder, writer: writer.cloned() })
    }

    pub(super) fn forget_idle_tools(&self) {
        self.writes.lock().retain(|_, count| *count > 0);
    }

    pub fn is_idle(&self) -> bool {
        self.pool.is_unused()
    }

    /// The running writes in words, such as `place_order (2)`, unless there are none.
    pub fn running_writes(&self) -> Option<String> {
        let writes = self.writes.lock();
        let running = writes.iter().filter(|(_, count)| **count > 0);
        running
            .map(|(tool, count)| format!("{tool} ({count})"))
            .reduce(|all, one| format!("{all}, {one}"))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some(tool) = &self.writer
            && let Some(count) = self.slots.writes.lock().get_mut(&*tool.spec.name)
        {
            *count -= 1;
        }
        self.slots.pool.give_back(self.holder, 1);
    }
}
