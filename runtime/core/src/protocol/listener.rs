//! A stream of changes. It takes its news only when it is read, and checks each before telling it.

use std::collections::{BTreeSet, HashSet};
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::json;

use super::credentials::Credentials;
use super::kept::Kept;
use super::readable::is_passing;
use super::reply::{Replier, notification};
use super::request::{Carrier, Sender};
use super::response::Messages;
use super::shared::Protocol;
use super::version::Version;
use crate::call::{Peer, Place};
use crate::host::{self, Instant};
use crate::json::{Json, Node};
use crate::live::{Change, Expected, Interests, News, Seat, SessionKey};
use crate::tool::{ErrorCode, Principal};

pub(super) const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

/// How often a session's entries in the store are kept from expiring, and how soon after a failure.
const RENEWAL: Duration = Duration::from_mins(10);
const RETRY: Duration = Duration::from_secs(1);

pub(super) struct Listener {
    protocol: Arc<Protocol>,
    carrier: Carrier,
    credentials: Credentials,
    seat: Seat,
    _place: Place,
    /// The id of a modern client's request, and its cancellation where hanging up is none.
    id: Option<Node<'static>>,
    cancellation: Option<Expected>,
    /// A legacy client's session, and when its subscriptions are next loaded.
    session: Option<(SessionKey, Instant)>,
    /// The resources that could not be read when they last changed.
    unreadable: HashSet<Arc<str>>,
}

enum Turn {
    Told(Vec<Vec<u8>>),
    /// The server ends the stream.
    Closed,
    Cancelled,
}

impl Listener {
    /// Without the `id` of a request, it is the stream of the sender's session.
    pub async fn open(
        protocol: &Arc<Protocol>,
        sender: &Sender,
        place: Place,
        changes: BTreeSet<Change>,
        id: Option<Json<'_>>,
    ) -> Self {
        let hub = &protocol.hub;
        let cancellation =
            id.and_then(|id| sender.address_of(id)).map(|request| hub.expect(request));
        let session = sender.session_key().filter(|_| id.is_none());
        let tenant = sender.caller.principal().and_then(Principal::tenant).map(Into::into);
        hub.ready().await;
        let mut listener = Self {
            protocol: Arc::clone(protocol),
            carrier: sender.carrier.clone(),
            credentials: Credentials::new(sender.caller.detached(), &sender.carrier),
            seat: hub.listen(Interests { changes, tenant, session: session.clone() }).await,
            _place: place,
            id: id.map(|id| id.node().clone().into_owned()),
            cancellation,
            session: session.map(|session| (session, Instant::now())),
            unreadable: HashSet::new(),
        };
        listener.load_subscriptions().await;
        listener
    }

    /// Tells of what may have changed since a session began, when it may have had no stream.
    pub fn catch_up(&self, began: u64) {
        if began < self.protocol.hub.started {
            let resources = self.seat.subscriptions().into_iter().map(Change::Resource);
            self.seat.tell(Change::LISTS.into_iter().chain(resources));
        } else {
            self.seat.tell(self.seat.lists_changed_since(began));
        }
    }

    pub fn messages(self) -> Messages {
        let turns = stream::unfold(Some(Box::new(self)), async |listener| {
            let mut listener = listener?;
            Some(match listener.next_turn().await {
                Turn::Told(messages) => (messages, Some(listener)),
                Turn::Closed => (listener.farewell().into_iter().collect(), None),
                Turn::Cancelled => return None,
            })
        });
        turns.flat_map(stream::iter).boxed()
    }

    async fn next_turn(&mut self) -> Turn {
        let renewal = self.session.as_ref().map(|(_, renewal)| *renewal);
        let due = self.credentials.due().into_iter().chain(renewal).min();
        let news = tokio::select! {
            biased;
            _ = or_never(self.cancellation.as_ref().map(Expected::word)) => return Turn::Cancelled,
            () = self.protocol.closing_of(&self.carrier).begun() => return Turn::Closed,
            news = self.seat.news() => news,
            () = or_never(due.map(host::sleep_until)) => News::default(),
        };
        // Boxed, so that a listener is small while it waits.
        Box::pin(self.tell(news)).await
    }

    async fn tell(&mut self, news: News) -> Turn {
        let News { mut changes, follows_gap, is_replaced } = news;
        let protocol = Arc::clone(&self.protocol);
        let _permit = protocol.checks.acquire().await;
        if is_replaced || !self.credentials.hold().await {
            return Turn::Closed;
        }
        if follows_gap || self.session.as_ref().is_some_and(|(_, due)| *due <= Instant::now()) {
            changes.extend(Box::pin(self.load_subscriptions()).await);
        }
        let mut messages = Vec::new();
        for change in changes {
            let (method, uri) = match change {
                Change::Tools => ("notifications/tools/list_changed", None),
                Change::Prompts => ("notifications/prompts/list_changed", None),
                Change::Resources => ("notifications/resources/list_changed", None),
                Change::Resource(uri) if self.may_hear_of(&uri).await => {
                    ("notifications/resources/updated", Some(uri))
                }
                Change::Resource(_) => continue,
            };
            let meta = self.id.as_ref().map(|id| json!({ SUBSCRIPTION_KEY: Json::scalar(id) }));
            messages.push(notification(method, json!({ "_meta": meta, "uri": uri })));
        }
        Turn::Told(messages)
    }

    /// Whoever could read a resource is still told when it has gone, and when it cannot be checked.
    async fn may_hear_of(&mut self, uri: &Arc<str>) -> bool {
        let catalog = self.protocol.engine.catalog.load_full();
        match self.protocol.may_read(uri, &self.credentials.caller, Peer::Local, &catalog).await {
            Ok(()) => {
                self.unreadable.remove(uri);
                true
            }
            Err(refusal) if is_passing(&refusal) => !self.unreadable.contains(uri),
            Err(refusal) => {
                let was_readable = self.unreadable.insert(Arc::clone(uri));
                let followed = self.seat.subscriptions();
                self.unreadable.retain(|uri| followed.contains(uri));
                was_readable && refusal.error.code() == ErrorCode::NotFound
            }
        }
    }

    /// Follows what its session has in the store, and gives the resources that are new to it.
    async fn load_subscriptions(&mut self) -> Vec<Change> {
        let Some((session, renewal)) = &mut self.session else { return Vec::new() };
        let kept = Kept { store: self.protocol.store_of(&self.carrier), session };
        let (Ok(stored), _renewed) = tokio::join!(kept.subscriptions(), kept.log_level()) else {
            *renewal = Instant::now() + RETRY;
            return Vec::new();
        };
        *renewal = Instant::now() + RENEWAL;
        let stored: Vec<Arc<str>> = stored.map(Into::into).collect();
        // A store that has lost its data gets it back, for the session's next stream.
        if stored.is_empty() {
            for uri in self.seat.subscriptions() {
                let _is_tried_at_each_renewal = kept.subscribe(&uri).await;
            }
        }
        let new = stored.into_iter().filter(|uri| self.seat.subscribe(Arc::clone(uri)));
        new.map(Change::Resource).collect()
    }

    /// The response to a modern client's request, by which it knows that the end was meant.
    fn farewell(&self) -> Option<Vec<u8>> {
        let id = Json::scalar(self.id.as_ref()?);
        let meta = format!(r#""{SUBSCRIPTION_KEY}":{}"#, json!(id));
        let reply = Replier::new(id, Version::MODERN, &self.protocol.greeting.server_meta);
        Some(reply.meta(&meta).members(b"").body)
    }
}

async fn or_never<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}
