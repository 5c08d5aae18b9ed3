//! `notifications/cancelled`, for a client with a session. Any other cancels by hanging up.

use std::pin::{Pin, pin};

use futures_util::FutureExt;
use futures_util::future::{Either, select};

use super::envelope::Envelope;
use super::request::{Carrier, Sender};
use super::shared::Protocol;
use crate::json::Json;
use crate::live::{Address, Expected, Hub, Word};

impl Protocol {
    pub(super) async fn cancel(&self, params: Json<'_>, sender: &Sender) {
        let id = params.get("requestId").filter(|id| id.is_identifier());
        if let Some(request) = id.and_then(|id| sender.address_of(id))
            && !self.hub.tell_here(&request, &Word::Cancelled)
            && let Carrier::Http = sender.carrier
        {
            self.hub.tell_others(request, Word::Cancelled).await;
        }
    }
}

/// A request that its client can cancel.
pub(super) struct Cancellable<'a> {
    hub: &'a Hub,
    address: Option<Address>,
    expected: Option<Expected>,
}

impl<'a> Cancellable<'a> {
    pub fn new(hub: &'a Hub, message: Json<'_>, sender: &Sender) -> Self {
        let is_request = sender.session.is_some() && !Envelope::is_response(message);
        let address = is_request.then(|| sender.address_of(Envelope::id_of(message)?)).flatten();
        Self { hub, address, expected: None }
    }

    /// The work's output, unless the request gets cancelled.
    pub async fn run<F: Future>(&mut self, mut work: Pin<&mut F>) -> Option<F::Output> {
        // Most requests end without waiting, and then need no entry in the table.
        if let Some(address) = self.address.take() {
            if let Some(output) = work.as_mut().now_or_never() {
                self.address = Some(address);
                return Some(output);
            }
            self.hub.start();
            self.expected = Some(self.hub.expect(address));
        }
        let Some(expected) = &self.expected else { return Some(work.await) };
        // The cancellation first, so that a yes which came after it starts nothing.
        match select(pin!(expected.word()), work).await {
            Either::Left(_) => None,
            Either::Right((output, _)) => Some(output),
        }
    }
}
