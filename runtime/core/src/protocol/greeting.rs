//! What a server says about itself.

use serde_json::{Map, Value, json};

use super::envelope;
use super::reply::{SERVER_KEY, meta_members};
use super::request::{Carrier, Request};
use super::response::Response;
use super::version::Version;
use crate::catalog::{Cache, Catalog};
use crate::json::{Json, present};
use crate::tool::{Decoration, ServerInfo};

pub(super) const SHARED: Cache = Cache { seconds: 300, public: true };

pub(crate) struct Greeting {
    pub info: ServerInfo<String>,
    pub decoration: Decoration,
    /// The members that the app adds to the `_meta` of a greeting.
    own_meta: String,
    /// The member of a result's `_meta` that names the server.
    pub(super) server_meta: String,
    implementation: Value,
}

#[expect(clippy::struct_excessive_bools, reason = "they are the protocol's own capabilities")]
pub(super) struct Serves {
    pub tools: bool,
    pub prompts: bool,
    pub resources: bool,
    pub completions: bool,
}

impl Serves {
    pub fn of(catalog: &Catalog) -> Self {
        let prompts = !catalog.prompts.entries().is_empty();
        let resources = !catalog.resources.entries().is_empty();
        // A server with nothing at all has an empty list of tools.
        let tools = !catalog.tools.entries().is_empty() || !(prompts || resources);
        Self { tools, prompts, resources, completions: catalog.offers_completions }
    }
}

impl Greeting {
    pub fn new(info: ServerInfo<String>, decoration: Decoration) -> Self {
        let implementation = present(json!({
            "name": info.name,
            "version": info.version,
            "title": info.title,
            "description": info.description,
            "websiteUrl": info.website_url,
            "icons": Some(&decoration.icons).filter(|icons| !icons.is_empty()),
        }));
        let server_meta = server_meta(&json!({ "name": info.name, "version": info.version }));
        let own_meta = meta_members(decoration.meta.as_object().cloned().unwrap_or_default());
        Self { info, decoration, own_meta, server_meta, implementation: implementation.into() }
    }

    pub(super) fn discover(&self, request: &Request<'_>) -> Response {
        let mut result = self.offer(request.catalog);
        result.insert("supportedVersions".into(), json!(Version::SUPPORTED));
        request
            .reply
            .modern(&server_meta(&self.implementation))
            .cached(SHARED)
            .meta(&self.own_meta)
            .object(&result)
    }

    pub(super) fn initialize(&self, request: &Request<'_>) -> Response {
        let version =
            Version::negotiate(request.params.get("protocolVersion").and_then(Json::as_str));
        if let Carrier::Stream(connection) = request.sender.carrier {
            connection.shake_hands(
                version,
                request.params.get("clientInfo").and_then(envelope::client_name),
            );
        }
        let mut result = self.offer(request.catalog);
        result.insert("protocolVersion".into(), version.0.into());
        result.insert("serverInfo".into(), self.implementation.clone());
        request.reply.meta(&self.own_meta).object(&result)
    }

    /// What `initialize` and `server/discover` have in common.
    fn offer(&self, catalog: &Catalog) -> Map<String, Value> {
        let serves = Serves::of(catalog);
        let claim = |is_served: bool| is_served.then(Map::new);
        let capabilities = present(json!({
            "tools": claim(serves.tools),
            "prompts": claim(serves.prompts),
            "resources": claim(serves.resources),
            "completions": claim(serves.completions),
        }));
        present(json!({ "capabilities": capabilities, "instructions": self.info.instructions }))
    }
}

fn server_meta(server: &Value) -> String {
    format!(r#""{SERVER_KEY}":{server}"#)
}
