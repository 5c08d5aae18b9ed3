//! A built server, and the ways to serve it.

mod builder;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, io};

use axum::Router;
use axum::body::Body;
use axum::extract::ConnectInfo;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use tokio::net::{TcpListener, ToSocketAddrs};
use tower_service::Service;

pub use self::builder::{BuildError, ServerBuilder};
use crate::host::signal::shutdown_signal;
use crate::http::Endpoint;
use crate::http::discovery::{AgentAccess, LinkLayer};
use crate::http::script::PageScript;
use crate::http::serve::serve;
use crate::stdio;
use crate::testing::Client;
use crate::tool::error::BoxError;
use crate::tool::info::ServerInfo;

/// How long open requests get at shutdown. Writes are waited for beyond that.
const GRACE: Duration = Duration::from_secs(10);

/// One registry with its endpoint, card and page script. Clones are cheap and share everything.
///
/// It is also a tower service, for hosts other than axum. Put the peer's `SocketAddr` into each
/// request's extensions there, so that rate limits can tell callers apart.
#[derive(Clone)]
pub struct Server(Arc<Endpoint>);

impl Server {
    /// Begins a server. `info` comes from [`server_info!`](crate::server_info).
    pub fn builder(info: ServerInfo) -> ServerBuilder {
        ServerBuilder::new(info)
    }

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
        self.serve_http(listener, None, Box::pin(shutdown)).await;
    }

    /// Like [`Self::serve_on`], for a whole app into which you have merged [`Self::router`].
    /// Unlike `axum::serve`, it bounds slow and idle connections, gives each request its peer's
    /// address, and waits for calls that write.
    pub async fn serve_app(
        &self,
        listener: TcpListener,
        app: Router,
        shutdown: impl Future<Output = ()> + Send,
    ) {
        self.serve_http(listener, Some(app), Box::pin(shutdown)).await;
    }

    // Boxed and not generic, so that hyper and the call path are compiled here, once, and not
    // again with each edit of a user's crate.
    fn serve_http<'a>(
        &'a self,
        listener: TcpListener,
        app: Option<Router>,
        shutdown: BoxFuture<'a, ()>,
    ) -> BoxFuture<'a, ()> {
        let endpoint = Arc::clone(&self.0);
        let timeouts = endpoint.timeouts;
        Box::pin(async move {
            let mut open = if let Some(app) = app.map(|app| app.with_state(())) {
                let respond = move |mut request: Request<_>, peer: SocketAddr| {
                    request.extensions_mut().insert(ConnectInfo(peer));
                    Router::call(&mut app.clone(), request).map(|Ok(response)| response)
                };
                serve(listener, timeouts, respond, shutdown).await
            } else {
                let respond =
                    move |request, peer| Arc::clone(&endpoint).respond(request, Some(peer));
                serve(listener, timeouts, respond, shutdown).await
            };
            self.0.protocol.engine.wind_down(GRACE, open.closed()).await;
            open.cut().await;
            self.drain().await;
        })
    }

    /// Serves one client over stdin and stdout, until stdin closes or until Ctrl-C or SIGTERM.
    /// Then it waits for calls that write.
    ///
    /// On Unix it keeps the two for itself: from then on, what the process prints goes to stderr,
    /// and stdin is empty, also for child processes.
    pub fn serve_stdio(&self) -> impl Future<Output = io::Result<()>> + Send + use<> {
        let protocol = Arc::clone(&self.0.protocol);
        async move { stdio::serve(&protocol).await }.boxed()
    }

    /// The server's routes, to merge into an axum app. It has no fallback.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let patterns = self.0.routes.patterns();
        patterns.iter().fold(Router::new(), |router, path| router.route_service(path, self.clone()))
    }

    /// Waits until no call is running and every record is reported. A write outlives its
    /// connection, so await this after your own server has shut down.
    pub async fn drain(&self) {
        self.0.protocol.engine.drain().await;
    }

    /// A client that calls this server without a socket, through the same call path.
    pub fn client(&self) -> Client {
        Client::new(Arc::clone(&self.0.protocol))
    }

    /// The HTML that registers this server's tools in a page.
    pub fn page_script(&self) -> PageScript {
        let base = self.0.origins.base.as_ref();
        let prefix = base.map_or("", |site| &site.url[site.origin.len()..]);
        PageScript::new(format!("{prefix}{}/webmcp.js", self.0.routes.endpoint))
    }

    /// A layer for the site's pages that adds a `Link` to the card.
    pub fn link_layer(&self) -> LinkLayer {
        LinkLayer::new(&self.url(&self.0.routes.card()))
    }

    /// The section for the site's llms.txt.
    pub fn agent_access(&self) -> AgentAccess {
        let routes = &self.0.routes;
        AgentAccess {
            endpoint_url: self.url(routes.path()),
            card_url: self.url(&routes.card()),
            forced: None,
        }
    }

    /// How many records the hooks of [`ServerBuilder::on_tool_call`] were too slow to take.
    pub fn dropped_records(&self) -> u64 {
        self.0.protocol.engine.hooks.as_ref().map_or(0, |hooks| hooks.dropped())
    }

    /// A local server has no URL of its own, so its links are relative.
    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.0.origins.base.as_ref().map_or("", |site| &site.url))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("name", &self.0.protocol.info.name).finish_non_exhaustive()
    }
}

impl<B> Service<Request<B>> for Server
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        respond_boxed(Arc::clone(&self.0), request.map(Body::new))
    }
}

/// Not generic, for the same reason as [`Server::serve_http`].
fn respond_boxed(
    endpoint: Arc<Endpoint>,
    request: Request<Body>,
) -> BoxFuture<'static, Result<Response<Body>, Infallible>> {
    Box::pin(endpoint.respond(request, None).map(Ok))
}
