//! Takes each event to whatever waits for it, here or by way of the bus.

use std::sync::Arc;

use super::awaited::{Awaited, Expected};
use super::bridge::{Bridge, PATIENCE};
use super::bus::Bus;
use super::event::{Address, Change, Event, Word};
use super::listeners::{Interests, Listeners, Seat};
use crate::host::{self, Mutex, Tasks};

pub(crate) struct Hub {
    local: Local,
    bridge: Option<Arc<Bridge>>,
    /// The bridge runs from its first use until the hub is dropped.
    running: Mutex<Tasks<()>>,
}

#[derive(Clone, Default)]
struct Local {
    listeners: Arc<Listeners>,
    awaited: Arc<Awaited>,
}

impl Local {
    fn deliver(&self, event: &Event) {
        match event {
            Event::Changed { change, tenant } => self.listeners.changed(change, tenant.as_deref()),
            Event::Gap => self.listeners.gap(),
            Event::Subscribed { session, uri } => self.listeners.subscribe(session, uri),
            Event::Unsubscribed { session, uri } => self.listeners.unsubscribe(session, uri),
            Event::Opened { session, at } => self.listeners.opened(session, *at),
            Event::Said { to, word } => drop(self.awaited.tell(to, word)),
        }
    }
}

impl Hub {
    pub fn new(bus: Option<Arc<dyn Bus>>, topic: &str) -> Self {
        let local = Local::default();
        let bridge = bus.map(|bus| {
            let local = local.clone();
            Arc::new(Bridge::new(bus, topic.into(), move |event| local.deliver(event)))
        });
        Self { local, bridge, running: Mutex::default() }
    }

    pub fn has_bus(&self) -> bool {
        self.bridge.is_some()
    }

    /// Sets the bridge going, unless it is, or this thread has no runtime.
    pub fn start(&self) {
        if let Some(bridge) = &self.bridge
            && host::can_spawn()
        {
            let mut running = self.running.lock();
            // It ends only with the runtime that it was started on.
            if running.try_join_next().is_some() || running.is_empty() {
                running.spawn(Arc::clone(bridge).run());
            }
        }
    }

    /// Waits until what other instances say gets here, unless the bus is down.
    pub async fn ready(&self) {
        self.start();
        if let Some(bridge) = &self.bridge {
            host::within(PATIENCE, bridge.subscribed()).await;
        }
    }

    /// Waits until the changes that were announced have gone out, unless the bus is down.
    pub async fn flush(&self) {
        if let Some(bridge) = &self.bridge {
            host::within(PATIENCE, host::until(|| bridge.is_flushed())).await;
        }
    }

    pub fn announce(&self, change: Change, tenant: Option<&str>) {
        let event = Event::Changed { change, tenant: tenant.map(Into::into) };
        self.start();
        match &self.bridge {
            Some(bridge) => bridge.queue(event),
            None => self.local.deliver(&event),
        }
    }

    /// Tells this instance alone.
    pub fn deliver(&self, event: &Event) {
        self.local.deliver(event);
    }

    /// Tells every instance of something that they can also find out by looking again.
    pub async fn publish(&self, event: Event) {
        self.start();
        match &self.bridge {
            Some(bridge) if !bridge.send(std::slice::from_ref(&event)).await => bridge.owe_gap(),
            Some(_) => {}
            None => self.local.deliver(&event),
        }
    }

    /// A listener with a session takes the place of that session's earlier ones.
    pub async fn listen(&self, interests: Interests) -> Seat {
        let session = interests.session.clone();
        let (seat, at) = self.local.listeners.seat(interests);
        if let Some(session) = session {
            self.publish(Event::Opened { session, at }).await;
        }
        seat
    }

    pub fn expect(&self, address: Address) -> Expected {
        self.local.awaited.expect(address)
    }

    /// Hands a word to what waits for it here, and says whether anything did.
    pub fn tell_here(&self, to: &Address, word: &Word) -> bool {
        self.local.awaited.tell(to, word)
    }

    /// Hands a word to the other instances, and says whether the bus took it.
    pub async fn tell_others(&self, to: Address, word: Word) -> bool {
        match &self.bridge {
            Some(bridge) => bridge.send(&[Event::Said { to, word }]).await,
            None => false,
        }
    }
}
