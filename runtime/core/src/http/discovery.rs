//! Pointers from a site to its server: a `Link` header on its pages, and a section of its llms.txt.

use std::task::{Context, Poll};

use axum::routing::{MethodRouter, get};
use futures_util::future::BoxFuture;
use http::{HeaderValue, Request, Response, header};
use tower_layer::Layer;
use tower_service::Service;

use super::route::CARD_PATH;

/// A tower layer that points each HTML page at the server card, beside any `Link` that it has.
/// Get one from [`Server::link_layer`](crate::Server::link_layer).
#[derive(Clone, Debug)]
pub struct LinkLayer(HeaderValue);

/// The service that [`LinkLayer`] makes.
#[derive(Clone, Debug)]
pub struct LinkService<S> {
    inner: S,
    link: HeaderValue,
}

impl LinkLayer {
    pub(crate) fn new(card_url: &str) -> Self {
        Self(
            format!(r#"<{card_url}>; rel="service-desc""#).try_into().expect("a URL fits a header"),
        )
    }
}

impl<S> Layer<S> for LinkLayer {
    type Service = LinkService<S>;

    fn layer(&self, inner: S) -> LinkService<S> {
        LinkService { inner, link: self.0.clone() }
    }
}

impl<S, In, Out> Service<Request<In>> for LinkService<S>
where
    S: Service<Request<In>, Response = Response<Out>, Future: Send + 'static>,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, task: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(task)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        let (response, link) = (self.inner.call(request), self.link.clone());
        Box::pin(async move {
            let mut response = response.await?;
            let headers = response.headers_mut();
            let is_page = headers
                .get(header::CONTENT_TYPE)
                .is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
            if is_page && !headers.get_all(header::LINK).iter().any(|known| known == link) {
                headers.append(header::LINK, link);
            }
            Ok(response)
        })
    }
}

/// The "Agent access" section of an llms.txt, which names the endpoint and the card.
///
/// ```
/// let section = toolcast::AgentAccess::new("https://shop.example", "/api/mcp");
/// let once = section.add_to("# Shop\n");
/// assert!(once.contains("https://shop.example/api/mcp"));
/// assert_eq!(section.add_to(&once), once);
/// ```
#[derive(Clone, Debug)]
pub struct AgentAccess {
    pub(crate) endpoint_url: String,
    pub(crate) card_url: String,
    pub(crate) forced: Option<bool>,
}

impl AgentAccess {
    const HEADING: &str = "## Agent access";

    /// For a build step. A running server has [`Server::agent_access`](crate::Server::agent_access).
    pub fn new(base_url: &str, endpoint_path: &str) -> Self {
        let base = base_url.trim_end_matches('/');
        Self {
            endpoint_url: format!("{base}{endpoint_path}"),
            card_url: format!("{base}{CARD_PATH}"),
            forced: None,
        }
    }

    /// With `true`, adds the section even to markdown that names a server card. With `false`, never adds it.
    #[must_use]
    pub fn force(self, on: bool) -> Self {
        Self { forced: Some(on), ..self }
    }

    /// The markdown with the section at its end, unless it has one or already names a server card.
    pub fn add_to(&self, markdown: &str) -> String {
        let lower = markdown.to_lowercase();
        let has_section = lower.lines().any(|line| {
            let line = line.trim_start_matches('\u{feff}').trim();
            line.starts_with('#') && line.trim_matches(['#', ' ', '\t']) == "agent access"
        });
        let names_card = ["server-card", ".well-known/mcp"].iter().any(|name| lower.contains(name));
        if has_section || !self.forced.unwrap_or(!names_card) {
            return markdown.into();
        }
        let Self { endpoint_url, card_url, .. } = self;
        let section = format!(
            "{}\n\n- [MCP endpoint]({endpoint_url}): use this site's tools over Streamable HTTP\n- [Server card]({card_url}): what the server is, and how to connect\n",
            Self::HEADING
        );
        let (before, newline) =
            (markdown.trim_end(), if markdown.contains("\r\n") { "\r\n" } else { "\n" });
        let gap = if before.is_empty() { "" } else { "\n\n" };
        before.to_owned() + &format!("{gap}{section}").replace('\n', newline)
    }

    /// A route that serves [`Self::add_to`] of this markdown. Mount it at `/llms.txt` yourself.
    pub fn route<S: Clone + Send + Sync + 'static>(&self, markdown: &str) -> MethodRouter<S> {
        let text = bytes::Bytes::from(self.add_to(markdown));
        get(move || {
            std::future::ready(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], text))
        })
    }
}
