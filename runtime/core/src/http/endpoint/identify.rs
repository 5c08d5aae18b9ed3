//! Finds out who is calling, and tells a client how to sign in.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use http::{HeaderValue, StatusCode, header};

use super::Endpoint;
use crate::call::Refusal;
use crate::call::run::too_long;
use crate::host::{self, Instant};
use crate::http::respond::{self, Response};
use crate::protocol::error::status_of;
use crate::tool::{Surface, Visit};

impl Endpoint {
    /// By a bearer token, else by the host's middleware, else by its hook.
    pub(super) async fn identify(
        &self,
        visit: &mut Visit,
        arrived: Instant,
    ) -> Result<(), Refusal> {
        if self.authority.is_none() && self.authenticate.is_none() {
            return Ok(());
        }
        let deadline = arrived + self.protocol.engine.policy.deadline();
        let found = host::before(deadline, Box::pin(self.find_principal(visit))).await;
        found.unwrap_or_else(|| Err(too_long(false).into()))
    }

    async fn find_principal(&self, visit: &mut Visit) -> Result<(), Refusal> {
        if let Some(authority) = &self.authority {
            visit.principal = authority.principal(&visit.headers).await?.or(visit.principal.take());
        }
        if let (None, Some(authenticate)) = (&visit.principal, &self.authenticate) {
            let hook = AssertUnwindSafe(async { authenticate(visit.headers.clone()).await })
                .catch_unwind();
            let found = hook.await.unwrap_or_else(|_| Err("the authenticate hook panicked".into()));
            visit.principal = found.inspect_err(|error| error.log("authenticate"))?;
            visit.vouched_by = visit.principal.is_some().then(|| Arc::clone(authenticate));
        }
        Ok(())
    }

    /// Says in the status and headers why the call path refused.
    pub(super) fn explain(&self, response: &mut Response, refusal: &Refusal, surface: Surface) {
        respond::retry_after(response, refusal);
        // An agent in the page has the visitor's session, and cannot start an OAuth sign-in.
        let authority = self.authority.as_ref().filter(|_| surface == Surface::Remote);
        if let Some(challenge) = authority.and_then(|authority| authority.challenge(refusal)) {
            *response.status_mut() = status_of(refusal.error.code());
            response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
        } else if response.status() == StatusCode::UNAUTHORIZED {
            // HTTP requires a challenge with this status.
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
    }
}
