//! A server as a tower service and as part of an axum app.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{self, Poll};

use axum::body::Body;
use axum::extract::ConnectInfo;
use axum::routing::{MethodRouter, get};
use axum::{Extension, Router};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{Extensions, Request, Response, header};
use tokio::net::TcpListener;
use tower_service::Service;

use crate::http::{AgentAccess, Endpoint};
use crate::server::Server;
use crate::shape::Field;
use crate::tool::parameter::missing;
use crate::tool::{BoxError, Context, Need, Parameter, ToolError};

impl Server {
    /// The server's routes, to merge into an axum app. It has no fallback.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let patterns = self.0.routes.patterns();
        patterns.iter().fold(Router::new(), |router, path| router.route_service(path, self.clone()))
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
        self.serve_router(listener, app, Box::pin(shutdown)).await;
    }

    /// Not generic, so that it is compiled once.
    fn serve_router<'a>(
        &'a self,
        listener: TcpListener,
        app: Router,
        shutdown: BoxFuture<'a, ()>,
    ) -> BoxFuture<'a, ()> {
        let app = app.with_state(());
        let respond = move |mut request: Request<_>, peer: SocketAddr| {
            request.extensions_mut().insert(ConnectInfo(peer));
            Router::call(&mut app.clone(), request).map(|Ok(response)| response)
        };
        Box::pin(self.serve_with(listener, respond, shutdown))
    }
}

impl<B> Service<Request<B>> for Server
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        respond(Arc::clone(&self.0), request.map(Body::new))
    }
}

/// Not generic, so that it is compiled once.
fn respond(
    endpoint: Arc<Endpoint>,
    request: Request<Body>,
) -> BoxFuture<'static, Result<Response<Body>, Infallible>> {
    let peer = peer_of(request.extensions());
    Box::pin(endpoint.respond(request, peer).map(|response| Ok(response.map(Body::new))))
}

/// The peer's address, as axum gives it or as another host's app has put it there.
pub(super) fn peer_of(extensions: &Extensions) -> Option<SocketAddr> {
    extensions.get().map(|ConnectInfo(socket)| socket).or(extensions.get()).copied()
}

impl AgentAccess {
    /// A route that serves [`Self::add_to`] of this markdown. Mount it at `/llms.txt` yourself.
    pub fn route<S: Clone + Send + Sync + 'static>(&self, markdown: &str) -> MethodRouter<S> {
        let text = bytes::Bytes::from(self.add_to(markdown));
        get(move || {
            std::future::ready(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], text))
        })
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send + Sync + 'static> Parameter for Option<Extension<T>> {
    const NEED: Need = Need::Caller;

    fn extract(_: &Field, context: &Context<'_>) -> Result<Self, ToolError> {
        Ok(context.caller.extension().cloned().map(Extension))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send + Sync + 'static> Parameter for Extension<T> {
    const NEED: Need = Need::Caller;

    fn extract(field: &Field, context: &Context<'_>) -> Result<Self, ToolError> {
        Ok(<Option<Self> as Parameter>::extract(field, context)?.ok_or_else(missing::<Self>)?)
    }
}
