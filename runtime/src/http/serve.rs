//! Accepts connections, bounds them, and shuts down without cutting a call short.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::Response;

const MAX_CONNECTIONS: usize = 10_000;
const MAX_HEADER_BYTES: usize = 64 * 1024;
/// How long open requests get at shutdown. Writes are waited for beyond that.
const GRACE: Duration = Duration::from_secs(10);

pub(crate) async fn serve<F: Future<Output = Response> + Send + 'static>(
    listener: TcpListener,
    read_timeout: Duration,
    respond: impl Fn(http::Request<Incoming>, SocketAddr) -> F + Clone + Send + 'static,
    shutdown: impl Future<Output = ()>,
) {
    let mut http = http1::Builder::new();
    // This timer runs whenever a connection waits for a request, so it also ends idle ones.
    http.timer(TokioTimer::new())
        .header_read_timeout(read_timeout)
        .max_header_size(MAX_HEADER_BYTES);
    let (mut shutdown, stopping, mut connections) =
        (pin!(shutdown), watch::Sender::new(()), JoinSet::new());
    loop {
        let accepted = tokio::select! {
            () = &mut shutdown => break,
            Some(_) = connections.join_next() => continue,
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => accepted,
        };
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            // Mostly the process is out of file descriptors, which passes.
            Err(error) => {
                tracing::warn!(%error, "a connection could not be accepted");
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            }
        };
        let _only_slower = stream.set_nodelay(true);
        // hyper has no timer for a client that stops reading, but the kernel does.
        #[cfg(target_os = "linux")]
        let _best_effort = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(read_timeout));
        let (respond, mut stopping) = (respond.clone(), stopping.subscribe());
        let service = service_fn(move |request| respond(request, peer).map(Ok::<_, Infallible>));
        let connection = http.serve_connection(TokioIo::new(stream), service).with_upgrades();
        connections.spawn(async move {
            let mut connection = pin!(connection);
            tokio::select! {
                biased;
                _ = &mut connection => return,
                _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
            }
            let _client_gone = connection.await;
        });
    }
    drop(listener);
    stopping.send_replace(());
    let _late =
        tokio::time::timeout(GRACE, async { while connections.join_next().await.is_some() {} })
            .await;
    connections.shutdown().await;
}

/// Waits for Ctrl-C or, on Unix, SIGTERM.
pub async fn shutdown_signal() {
    let interrupt = async { tokio::signal::ctrl_c().await.ok() };
    #[cfg(unix)]
    let terminate = async {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::terminate()).ok()?.recv().await
    };
    #[cfg(not(unix))]
    let terminate = async { None };
    tokio::select! {
        Some(()) = interrupt => {}
        Some(()) = terminate => {}
        else => std::future::pending().await,
    }
}
