//! `initialize`, which begins a legacy client's session.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::greeting::Serves;
use super::outcome::Step;
use super::request::{Carrier, Request};
use super::response::Response;
use super::session::Session;
use super::shared::Protocol;

impl Protocol {
    pub(super) async fn initialize(
        self: &Arc<Self>,
        request: &Request<'_>,
        serves: &Serves,
    ) -> Step {
        let Carrier::Stream(connection) = &request.sender.carrier else {
            let mut session = Session::new();
            session.shake_hands(request.params);
            let response = self.greeting.welcome(request, serves, session.version);
            return Step::Answered(Response { session_id: Some(session.id()), ..response });
        };
        connection.session.lock().shake_hands(request.params);
        let response = self.greeting.welcome(request, serves, connection.session().version);
        // With one stream for everything, the handshake is all that a client does to listen.
        if serves.changes
            && let Ok(listener) = self.session_listener(request.sender).await
        {
            return Step::Listening(
                stream::iter([response.body]).chain(listener.messages()).boxed(),
            );
        }
        Step::Answered(response)
    }
}
