//! Serves on a listener of toolcast's own.

mod connection;
pub(super) mod listener;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::net::{TcpListener, ToSocketAddrs};

use self::listener::{Connections, serve};
use crate::host::signal::shutdown_signal;
use crate::server::Server;

/// How long open requests get at shutdown. Writes are waited for beyond that.
const GRACE: Duration = Duration::from_secs(10);

impl Server {
    /// Serves HTTP at this address until Ctrl-C or SIGTERM, then waits for calls that write.
    pub fn serve<A: ToSocketAddrs>(
        &self,
        address: A,
    ) -> impl Future<Output = io::Result<()>> + use<A> {
        let server = self.clone();
        async move {
            server.serve_on(TcpListener::bind(address).await?, shutdown_signal()).await;
            Ok(())
        }
    }

    /// Like [`Self::serve`], on your own listener and until `shutdown` ends.
    pub async fn serve_on(&self, listener: TcpListener, shutdown: impl Future<Output = ()> + Send) {
        self.serve_endpoint(listener, Box::pin(shutdown)).await;
    }

    // Boxed and not generic, so that hyper and the call path are compiled here, once, and not
    // again with each edit of a user's crate.
    fn serve_endpoint<'a>(
        &'a self,
        listener: TcpListener,
        shutdown: BoxFuture<'a, ()>,
    ) -> BoxFuture<'a, ()> {
        let endpoint = Arc::clone(&self.0);
        let respond = move |request, peer| Arc::clone(&endpoint).respond(request, Some(peer));
        Box::pin(async move {
            self.close(serve(listener, self.0.timeouts, respond, shutdown).await).await;
        })
    }

    /// Answers what is still open, as far as a shutdown waits for it.
    pub(super) async fn close(&self, mut open: Connections) {
        self.0.protocol.engine.wind_down(GRACE, open.closed()).await;
        open.cut().await;
        self.drain().await;
    }
}
