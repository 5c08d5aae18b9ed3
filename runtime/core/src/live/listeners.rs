//! The streams of this instance that listen for changes. Each has a set of what it has yet to be
//! told, so a change that comes twice is told once, and a slow reader has no queue.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use tokio::sync::Notify;

use super::event::{Change, SessionKey, Stamp};
use super::history::History;
use crate::host::{Mutex, unix_millis};

/// How many resources one stream can follow.
pub(crate) const MAX_SUBSCRIPTIONS: usize = 128;

#[derive(Default)]
pub(super) struct Listeners(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_id: BTreeMap<u64, Listener>,
    by_change: Index<Change>,
    by_session: Index<SessionKey>,
    count: u64,
    history: History,
}

/// Listeners are woken in the order in which they came, which is much that of their memory.
type Index<K> = HashMap<K, BTreeSet<u64>>;

/// What a stream listens for.
pub(crate) struct Interests {
    pub changes: BTreeSet<Change>,
    pub tenant: Option<String>,
    /// The session whose subscriptions it follows.
    pub session: Option<SessionKey>,
}

struct Listener {
    interests: Interests,
    opened: Stamp,
    news: News,
    wake: Arc<Notify>,
}

#[derive(Default)]
pub(crate) struct News {
    pub changes: BTreeSet<Change>,
    /// Its session's subscriptions may have changed unheard.
    pub follows_gap: bool,
    /// Its session has a later stream.
    pub is_replaced: bool,
}

/// A listener's entry in the table, for as long as it lives.
pub(crate) struct Seat {
    listeners: Arc<Listeners>,
    id: u64,
    wake: Arc<Notify>,
}

impl Listeners {
    pub fn seat(self: &Arc<Self>, mut interests: Interests) -> (Seat, Stamp) {
        let table = &mut *self.0.lock();
        table.count += 1;
        let id = table.count;
        let opened = (unix_millis(), id);
        let changes = std::mem::take(&mut interests.changes);
        if let Some(session) = &interests.session {
            table.by_session.entry(session.clone()).or_default().insert(id);
        }
        let wake = Arc::<Notify>::default();
        let listener =
            Listener { interests, opened, news: News::default(), wake: Arc::clone(&wake) };
        table.by_id.insert(id, listener);
        for change in changes {
            table.add(id, change);
        }
        (Seat { listeners: Arc::clone(self), id, wake }, opened)
    }

    pub fn changed(&self, change: &Change, tenant: Option<&str>) {
        let Table { by_id, by_change, history, .. } = &mut *self.0.lock();
        history.note(change, tenant);
        for id in by_change.get(change).into_iter().flatten() {
            if let Some(listener) = by_id.get_mut(id)
                && (tenant.is_none() || listener.interests.tenant.as_deref() == tenant)
                && listener.news.changes.insert(change.clone())
            {
                listener.wake.notify_one();
            }
        }
    }

    /// Tells everybody to look again.
    pub fn gap(&self) {
        let table = &mut *self.0.lock();
        table.history.note_gap();
        for listener in table.by_id.values_mut() {
            listener.news.changes.clone_from(&listener.interests.changes);
            listener.news.follows_gap = true;
            listener.wake.notify_one();
        }
    }

    pub fn subscribe(&self, session: &SessionKey, uri: &Arc<str>) {
        let table = &mut *self.0.lock();
        for id in table.of(session) {
            table.add(id, Change::Resource(Arc::clone(uri)));
        }
    }

    pub fn unsubscribe(&self, session: &SessionKey, uri: &Arc<str>) {
        let table = &mut *self.0.lock();
        for id in table.of(session) {
            table.remove(id, &Change::Resource(Arc::clone(uri)));
        }
    }

    pub fn opened(&self, session: &SessionKey, at: Stamp) {
        let table = &mut *self.0.lock();
        for id in table.of(session) {
            if let Some(listener) = table.by_id.get_mut(&id).filter(|older| older.opened < at) {
                listener.news.is_replaced = true;
                listener.wake.notify_one();
            }
        }
    }
}

impl Table {
    fn of(&self, session: &SessionKey) -> Vec<u64> {
        self.by_session.get(session).into_iter().flatten().copied().collect()
    }

    fn add(&mut self, id: u64, change: Change) -> bool {
        let has_room = |it: &&mut Listener| {
            it.interests.changes.len() < Change::LISTS.len() + MAX_SUBSCRIPTIONS
        };
        let Some(listener) = self.by_id.get_mut(&id).filter(has_room) else { return false };
        listener.interests.changes.insert(change.clone());
        self.by_change.entry(change).or_default().insert(id)
    }

    fn remove(&mut self, id: u64, change: &Change) {
        if let Some(listener) = self.by_id.get_mut(&id) {
            listener.interests.changes.remove(change);
            listener.news.changes.remove(change);
        }
        unlist(&mut self.by_change, change, id);
    }
}

fn unlist<K: Eq + Hash>(index: &mut Index<K>, key: &K, id: u64) {
    if index.get_mut(key).is_some_and(|ids| ids.remove(&id) && ids.is_empty()) {
        index.remove(key);
    }
}

impl Seat {
    /// Waits until there may be news, and takes it all.
    pub async fn news(&self) -> News {
        self.wake.notified().await;
        let mut table = self.listeners.0.lock();
        table.by_id.get_mut(&self.id).map(|it| std::mem::take(&mut it.news)).unwrap_or_default()
    }

    /// The resources that it listens for.
    pub fn subscriptions(&self) -> Vec<Arc<str>> {
        let table = self.listeners.0.lock();
        let changes = table.by_id.get(&self.id).into_iter().flat_map(|it| &it.interests.changes);
        let uri = |change: &Change| match change {
            Change::Resource(uri) => Some(Arc::clone(uri)),
            _ => None,
        };
        changes.filter_map(uri).collect()
    }

    pub fn follows(&self, change: &Change) -> bool {
        self.listeners.0.lock().by_change.get(change).is_some_and(|ids| ids.contains(&self.id))
    }

    /// Listens for one more resource, and says whether it is new.
    pub fn subscribe(&self, uri: Arc<str>) -> bool {
        self.listeners.0.lock().add(self.id, Change::Resource(uri))
    }

    pub fn unsubscribe(&self, uri: Arc<str>) {
        self.listeners.0.lock().remove(self.id, &Change::Resource(uri));
    }

    /// Makes news of what may have changed since a moment, in milliseconds since 1970, and says
    /// how many resources are among that.
    pub fn catch_up(&self, since: u64) -> usize {
        let Table { by_id, history, .. } = &mut *self.listeners.0.lock();
        let Some(Listener { interests, news, .. }) = by_id.get_mut(&self.id) else { return 0 };
        for change in &interests.changes {
            if history.may_have_changed(change, interests.tenant.as_deref(), since) {
                news.changes.insert(change.clone());
                self.wake.notify_one();
            }
        }
        news.changes.iter().filter(|change| matches!(change, Change::Resource(_))).count()
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let table = &mut *self.listeners.0.lock();
        let Some(Listener { interests, .. }) = table.by_id.remove(&self.id) else { return };
        for change in &interests.changes {
            unlist(&mut table.by_change, change, self.id);
        }
        if let Some(session) = &interests.session {
            unlist(&mut table.by_session, session, self.id);
        }
    }
}
