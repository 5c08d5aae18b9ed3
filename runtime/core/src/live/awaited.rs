//! The requests and questions of this instance that wait for word from their clients.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::SetOnce;

use super::event::{Address, Word};
use crate::host::Mutex;

#[derive(Default)]
pub(super) struct Awaited(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// The number tells apart requests to which a client gave the same id.
    waiting: BTreeMap<(Address, u64), Arc<SetOnce<Word>>>,
    count: u64,
}

/// Takes the first word for an address, for as long as it lives.
pub(crate) struct Expected {
    awaited: Arc<Awaited>,
    key: (Address, u64),
    word: Arc<SetOnce<Word>>,
}

impl Awaited {
    pub fn expect(self: &Arc<Self>, address: Address) -> Expected {
        let table = &mut *self.0.lock();
        table.count += 1;
        let key = (address, table.count);
        let word = Arc::<SetOnce<Word>>::default();
        table.waiting.insert(key.clone(), Arc::clone(&word));
        Expected { awaited: Arc::clone(self), key, word }
    }

    /// Hands on a word, and says whether anything here was waiting for it.
    pub fn tell(&self, to: &Address, word: &Word) -> bool {
        let table = self.0.lock();
        let mut was_awaited = false;
        for (_, waiting) in table.waiting.range((to.clone(), 0)..=(to.clone(), u64::MAX)) {
            let _the_first_counts = waiting.set(word.clone());
            was_awaited = true;
        }
        was_awaited
    }
}

impl Expected {
    pub async fn word(&self) -> &Word {
        self.word.wait().await
    }

    pub fn has_come(&self) -> bool {
        self.word.initialized()
    }
}

impl Drop for Expected {
    fn drop(&mut self) {
        self.awaited.0.lock().waiting.remove(&self.key);
    }
}
