//! Pointers from a site to its server: a `Link` header on its pages, and a section of its llms.txt.

use http::{HeaderValue, Response, header};
use tower_http::set_header::{MakeHeaderValue, SetResponseHeaderLayer};

use super::route::CARD_PATH;

/// A tower layer that points each HTML page at the server card, beside any `Link` that it has.
/// Get one from [`Server::link_layer`](crate::Server::link_layer).
pub type LinkLayer = SetResponseHeaderLayer<CardLink>;

/// The `Link` that a [`LinkLayer`] adds.
#[derive(Clone, Debug)]
pub struct CardLink(HeaderValue);

pub(crate) fn link_layer(card_url: &str) -> LinkLayer {
    let link = format!(r#"<{card_url}>; rel="service-desc""#).try_into();
    LinkLayer::appending(header::LINK, CardLink(link.expect("a URL fits a header")))
}

impl<B> MakeHeaderValue<Response<B>> for CardLink {
    fn make_header_value(&mut self, response: &Response<B>) -> Option<HeaderValue> {
        let headers = response.headers();
        let is_page = headers.get(header::CONTENT_TYPE)?.as_bytes().starts_with(b"text/html");
        let is_linked = headers.get_all(header::LINK).iter().any(|known| known == self.0);
        (is_page && !is_linked).then(|| self.0.clone())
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
        let before = markdown.trim_end();
        let newline = if markdown.contains("\r\n") { "\r\n" } else { "\n" };
        let gap = if before.is_empty() { "" } else { "\n\n" };
        before.to_owned() + &format!("{gap}{section}").replace('\n', newline)
    }
}
