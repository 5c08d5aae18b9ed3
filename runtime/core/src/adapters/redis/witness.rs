//! What this instance has seen of the set of spent confirmations.

use crate::host::Mutex;

#[derive(Default)]
pub(super) struct Witness(Mutex<Seen>);

#[derive(Clone, Copy, Default)]
struct Seen {
    epoch: u64,
    claims: u64,
}

impl Witness {
    pub fn epoch(&self) -> u64 {
        self.0.lock().epoch
    }

    pub fn claims_in(&self, epoch: u64) -> u64 {
        let seen = self.0.lock();
        if seen.epoch == epoch { seen.claims } else { 0 }
    }

    /// Only the current epoch has a count.
    pub fn note(&self, epoch: u64, claims: u64, is_current: bool) {
        let mut seen = self.0.lock();
        if seen.epoch == epoch {
            seen.claims = seen.claims.max(claims);
        } else if is_current || claims > 0 {
            *seen = Seen { epoch, claims };
        }
    }
}
