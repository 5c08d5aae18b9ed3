//! Serves one client over stdin and stdout.

use std::sync::Arc;
use std::{fmt, io};

use futures_util::FutureExt;
use http::{HeaderName, HeaderValue};

use super::Server;
use crate::protocol::Protocol;
use crate::stdio;
use crate::tool::{Principal, Visit};

/// The settings for serving on stdio. Get them from [`Server::stdio`].
#[must_use]
pub struct Stdio {
    protocol: Arc<Protocol>,
    visit: Visit,
}

impl Server {
    /// Begins to serve on stdio, as somebody or with extensions.
    pub fn stdio(&self) -> Stdio {
        Stdio { protocol: Arc::clone(&self.0.protocol), visit: Visit::default() }
    }

    /// [Serves](Stdio::serve) an anonymous caller on stdio.
    pub fn serve_stdio(&self) -> impl Future<Output = io::Result<()>> + Send + use<> {
        self.stdio().serve()
    }
}

impl Stdio {
    /// Makes every call as this principal. Whoever can start the program is them.
    pub fn signed_in(mut self, principal: Principal) -> Self {
        self.visit.principal = Some(principal);
        self
    }

    /// Adds a value for `Extension<T>` parameters and extractors.
    pub fn extension<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.visit.extensions.insert(value);
        self
    }

    /// Adds a header, for tools and extractors that read one.
    pub fn header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.visit.headers.append(name, value);
        self
    }

    /// Serves one client over stdin and stdout, until stdin closes or until Ctrl-C or SIGTERM.
    /// Then it waits for calls that write.
    ///
    /// On Unix it keeps the two for itself: from then on, what the process prints goes to stderr,
    /// and stdin is empty, also for child processes.
    pub fn serve(self) -> impl Future<Output = io::Result<()>> + Send + use<> {
        async move { stdio::serve(&self.protocol, &self.visit).await }.boxed()
    }
}

impl fmt::Debug for Stdio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stdio").field("principal", &self.visit.principal).finish_non_exhaustive()
    }
}
