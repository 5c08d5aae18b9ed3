//! Keeps an instance on its bus. Its own events come back by the bus too, so that every instance
//! has them in one order, and a subscription is known before the change that follows it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::sync::{Notify, watch};

use super::bus::Bus;
use super::event::Event;
use crate::host::{self, Mutex};
use crate::json::put;

/// How long the bus is waited for.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
/// The time between two tries of a bus that has failed.
const PAUSE: Duration = Duration::from_millis(200);
/// With more changes than this waiting to go out, everybody is told to look again instead.
const MAX_UNSENT: usize = 10_000;

pub(super) struct Bridge {
    bus: Arc<dyn Bus>,
    topic: String,
    /// Hands an event to this instance.
    deliver: Box<dyn Fn(&Event) + Send + Sync>,
    is_subscribed: watch::Sender<bool>,
    outbox: Mutex<Outbox>,
    has_mail: Notify,
}

#[derive(Default)]
struct Outbox {
    unsent: BTreeSet<Event>,
    is_sending: bool,
    /// The others have missed something, though they may have noticed no gap themselves.
    owes_gap: bool,
}

impl Bridge {
    pub fn new(
        bus: Arc<dyn Bus>,
        topic: String,
        deliver: impl Fn(&Event) + Send + Sync + 'static,
    ) -> Self {
        Self {
            bus,
            topic,
            deliver: Box::new(deliver),
            is_subscribed: watch::Sender::new(false),
            outbox: Mutex::default(),
            has_mail: Notify::new(),
        }
    }

    /// Sends and receives until it is dropped.
    pub async fn run(self: Arc<Self>) {
        self.is_subscribed.send_replace(false);
        tokio::join!(self.receive(), self.send_queued());
    }

    pub async fn subscribed(&self) {
        let _is_never_dropped = self.is_subscribed.subscribe().wait_for(|is| *is).await.map(drop);
    }

    /// Has an event sent soon, from any thread.
    pub fn queue(&self, event: Event) {
        let unsent = &mut self.outbox.lock().unsent;
        unsent.insert(event);
        if unsent.len() > MAX_UNSENT {
            *unsent = [Event::Gap].into();
        }
        self.has_mail.notify_one();
    }

    pub fn is_flushed(&self) -> bool {
        let outbox = self.outbox.lock();
        outbox.unsent.is_empty() && !outbox.is_sending
    }

    /// Sends events, and says whether the bus took them. This instance gets them in any case.
    pub async fn send(&self, events: &[Event]) -> bool {
        let will_come_back = *self.is_subscribed.borrow();
        let is_sent = self.publish(events).await;
        if !(is_sent && will_come_back) {
            events.iter().for_each(&self.deliver);
        }
        is_sent
    }

    /// Has the others told to look again, once the bus is back.
    pub fn owe_gap(&self) {
        self.outbox.lock().owes_gap = true;
        self.has_mail.notify_one();
    }

    async fn publish(&self, events: &[Event]) -> bool {
        let mut message = Vec::new();
        put(&mut message, events);
        let published = host::within(PATIENCE, self.bus.publish(&self.topic, &message)).await;
        matches!(published, Some(Ok(())))
    }

    async fn send_queued(&self) {
        loop {
            let (events, owed_gap) = {
                let outbox = &mut *self.outbox.lock();
                outbox.is_sending = !outbox.unsent.is_empty();
                (
                    Vec::from_iter(std::mem::take(&mut outbox.unsent)),
                    std::mem::take(&mut outbox.owes_gap),
                )
            };
            if events.is_empty() && !owed_gap {
                self.has_mail.notified().await;
                continue;
            }
            let is_sent = events.is_empty() || self.send(&events).await;
            self.outbox.lock().is_sending = false;
            if !is_sent || (owed_gap && !self.publish(&[Event::Gap]).await) {
                self.owe_gap();
                host::sleep(PAUSE).await;
            }
        }
    }

    async fn receive(&self) {
        let mut has_failed = false;
        loop {
            let subscribed = host::within(PATIENCE, self.bus.subscribe(&self.topic)).await;
            match subscribed.unwrap_or_else(|| Err("it did not answer".into())) {
                Ok(mut messages) => {
                    has_failed = false;
                    (self.deliver)(&Event::Gap);
                    self.is_subscribed.send_replace(true);
                    while let Some(message) = messages.next().await {
                        match serde_json::from_slice::<Vec<Event>>(&message) {
                            Ok(events) => events.iter().for_each(&self.deliver),
                            Err(error) => {
                                tracing::warn!(%error, "a message on the bus was passed over");
                            }
                        }
                    }
                    self.is_subscribed.send_replace(false);
                }
                Err(error) if !std::mem::replace(&mut has_failed, true) => {
                    tracing::error!(%error, "the bus failed: changes, answers and cancellations stay in this instance until it is back");
                }
                Err(_) => {}
            }
            host::sleep(PAUSE).await;
        }
    }
}
