//! The little that is kept of a legacy client: its subscriptions and its log level.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use crate::call::StoreFuture;
use crate::host::{Instant, Mutex};

/// How long a [`SessionStore`] keeps a map after its last use. An open stream keeps using its own.
pub const SESSION_LIFETIME: Duration = Duration::from_hours(1);

/// Keeps small maps of text by name, each for [`SESSION_LIFETIME`] from its last use. Anybody can
/// make new ones, so a store must bound them in all, and forget those unused for longest.
pub trait SessionStore: Send + Sync + 'static {
    /// The map of this name, which is empty if there is none.
    fn load<'a>(&'a self, name: &'a str) -> StoreFuture<'a, BTreeMap<String, String>>;

    /// Atomically sets a key, unless the map would then have more than `most`, and says whether it did.
    fn insert<'a>(
        &'a self,
        name: &'a str,
        key: &'a str,
        value: &'a str,
        most: usize,
    ) -> StoreFuture<'a, bool>;

    /// Removes a key, if it is there.
    fn remove<'a>(&'a self, name: &'a str, key: &'a str) -> StoreFuture<'a, ()>;
}

/// The default store.
pub(crate) struct MemorySessions {
    lifetime: Duration,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    maps: HashMap<String, Kept>,
    /// Each name by the number of its last use.
    by_use: BTreeMap<u64, String>,
    uses: u64,
    bytes: usize,
}

struct Kept {
    map: BTreeMap<String, String>,
    last_use: u64,
    expires: Instant,
}

impl MemorySessions {
    const MAX_BYTES: usize = 32 << 20;

    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, table: Mutex::default() }
    }

    fn using<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce(&mut BTreeMap<String, String>) -> T,
    ) -> StoreFuture<'_, T> {
        let table = &mut *self.table.lock();
        let now = Instant::now();
        while let Some((_, oldest)) = table.by_use.first_key_value()
            && (table.bytes > Self::MAX_BYTES || table.maps[oldest].expires <= now)
        {
            table.take(&oldest.clone());
        }
        let mut map = table.take(name);
        let result = work(&mut map);
        if !map.is_empty() {
            table.uses += 1;
            table.bytes += size(name, &map);
            table.by_use.insert(table.uses, name.into());
            let kept = Kept { map, last_use: table.uses, expires: now + self.lifetime };
            table.maps.insert(name.into(), kept);
        }
        Box::pin(std::future::ready(Ok(result)))
    }
}

impl Table {
    fn take(&mut self, name: &str) -> BTreeMap<String, String> {
        let Some(Kept { map, last_use, .. }) = self.maps.remove(name) else {
            return BTreeMap::new();
        };
        self.by_use.remove(&last_use);
        self.bytes -= size(name, &map);
        map
    }
}

/// About what a map takes in memory, with its entries in the table.
fn size(name: &str, map: &BTreeMap<String, String>) -> usize {
    let entries: usize = map.iter().map(|(key, value)| key.len() + value.len() + 96).sum();
    2 * name.len() + entries + 768
}

impl SessionStore for MemorySessions {
    fn load<'a>(&'a self, name: &'a str) -> StoreFuture<'a, BTreeMap<String, String>> {
        self.using(name, |map| map.clone())
    }

    fn insert<'a>(
        &'a self,
        name: &'a str,
        key: &'a str,
        value: &'a str,
        most: usize,
    ) -> StoreFuture<'a, bool> {
        self.using(name, |map| {
            let has_room = map.len() < most || map.contains_key(key);
            if has_room {
                map.insert(key.into(), value.into());
            }
            has_room
        })
    }

    fn remove<'a>(&'a self, name: &'a str, key: &'a str) -> StoreFuture<'a, ()> {
        self.using(name, |map| drop(map.remove(key)))
    }
}
