//! The documents that anybody may read: the server card, the catalogue that points at it, and the
//! page script.

use std::sync::OnceLock;

use http::request::Parts;
use http::{Method, header};
use serde_json::{Value, json};

use super::respond::{self, JSON, Tagged};
use super::route::{Document, Route};
use super::{Endpoint, Response, origin, script};
use crate::protocol::listing::present;
use crate::protocol::version::Version;
use crate::tool::definition::Role;

const CARD_TYPE: &str = "application/mcp-server-card+json";

/// Each is rendered when it is first asked for.
#[derive(Default)]
pub(crate) struct Documents([OnceLock<Tagged>; 4]);

impl Endpoint {
    pub(super) fn document(&self, document: Document, parts: &Parts) -> Response {
        let accept = parts.headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
        let (content_type, render): (_, fn(&Self, &str) -> String) = match document {
            Document::Card if accept.is_some_and(|accept| accept.contains(CARD_TYPE)) => {
                (CARD_TYPE, Self::card)
            }
            Document::Card => (JSON, Self::card),
            Document::Catalog => ("application/ai-catalog+json", Self::catalog),
            Document::Script => ("text/javascript; charset=utf-8", |_, _| script::source()),
            #[cfg(feature = "oauth")]
            Document::ProtectedResource if self.oauth.is_some() => (JSON, |endpoint, _| {
                endpoint.oauth.iter().map(|oauth| oauth.metadata().to_string()).collect()
            }),
            // Clients probe for it, and would take a catch-all page for a broken sign-in.
            Document::ProtectedResource => return open(respond::not_found()),
        };
        let response = match parts.method {
            Method::GET | Method::HEAD => {
                let render = || Tagged::new(render(self, &self.origins.url(parts)));
                // A local server's URL depends on which loopback address it was reached at.
                let fixed = self.origins.base.is_some() || document == Document::Script;
                let body = if fixed {
                    self.documents.0[document as usize].get_or_init(render).clone()
                } else {
                    render()
                };
                let headers = [
                    (header::CACHE_CONTROL, "public, max-age=3600"),
                    (header::VARY, "Accept"),
                    (header::ACCESS_CONTROL_ALLOW_METHODS, "GET"),
                    (header::ACCESS_CONTROL_ALLOW_HEADERS, "Content-Type, If-None-Match"),
                    (header::ACCESS_CONTROL_EXPOSE_HEADERS, "ETag"),
                ];
                respond::with(body.respond(&parts.headers, content_type), headers)
            }
            Method::OPTIONS => origin::preflight(&parts.headers, Route::Document(document)),
            _ => respond::method_not_allowed("GET, HEAD, OPTIONS"),
        };
        open(response)
    }

    fn card(&self, base: &str) -> String {
        let info = &self.protocol.info;
        let tools = self.protocol.engine.catalog.with_role(Role::Tool);
        let public =
            tools.filter(|entry| entry.spec.access.is_public() && entry.spec.access.remote);
        let summary = public.map(|entry| {
            json!({ "name": entry.spec.name, "description": entry.description, "readOnly": entry.spec.hints.read_only })
        });
        let card = present(json!({
            "$schema": "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json",
            "name": info.name,
            "version": info.version,
            "description": info.description,
            "title": info.title,
            "websiteUrl": info.website_url,
            "remotes": [{
                "type": "streamable-http",
                "url": format!("{base}{}", self.routes.path()),
                "supportedProtocolVersions": Version::SUPPORTED,
            }],
            "_meta": { "dev.toolcast/tools": summary.collect::<Value>() },
        }));
        Value::from(card).to_string()
    }

    fn catalog(&self, base: &str) -> String {
        let (reversed, name) = self.protocol.info.name.split_once('/').unwrap_or_default();
        let publisher = reversed.rsplit('.').collect::<Vec<_>>().join(".");
        let entry = json!({
            "identifier": format!("urn:air:{publisher}:mcp:{name}"),
            "type": CARD_TYPE,
            "url": format!("{base}{}/server-card", self.routes.endpoint),
        });
        json!({ "specVersion": "1.0", "entries": [entry] }).to_string()
    }
}

fn open(response: Response) -> Response {
    respond::with(response, [(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")])
}
