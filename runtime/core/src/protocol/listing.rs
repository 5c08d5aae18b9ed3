//! What a server says about itself and its registry. Each piece is rendered once, at `build`.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::envelope::client_name;
use super::error::RpcError;
use super::reply::{Cache, put};
use super::version::Version;
use super::{Carrier, Protocol, Request, Response, complete};
use crate::json::Json;
use crate::shape::input::Argument;
use crate::tool::catalog::{Catalog, Entry};
use crate::tool::definition::Role;
use crate::tool::info::ServerInfo;

const SHARED: Cache = Cache { seconds: 300, public: true };
/// A sign-in changes such a list, and nothing tells the client so.
const PERSONAL: Cache = Cache { seconds: 0, public: false };

pub(super) struct Listings {
    pub serves: Serves,
    /// The member of a result's `_meta` that names the server.
    pub server_meta: String,
    /// What `initialize` and `server/discover` have in common.
    greeting: Map<String, Value>,
    implementation: Value,
    /// By the entry's index: the list that it is in, and its JSON.
    entries: Vec<(&'static str, Vec<u8>)>,
}

#[expect(clippy::struct_excessive_bools, reason = "they are the protocol's own capabilities")]
pub(super) struct Serves {
    pub tools: bool,
    pub prompts: bool,
    pub resources: bool,
    pub completions: bool,
}

impl Listings {
    pub fn new(catalog: &Catalog, info: &ServerInfo) -> Self {
        let has = |noun| catalog.entries.iter().any(|entry| entry.noun() == noun);
        let serves = Serves {
            tools: has("tool") || catalog.entries.is_empty(),
            prompts: has("prompt"),
            resources: has("resource"),
            completions: catalog.entries.iter().any(|entry| complete::is_offered(entry)),
        };
        let Serves { tools, prompts, resources, completions } = serves;
        let claimed = [
            ("tools", tools),
            ("prompts", prompts),
            ("resources", resources),
            ("completions", completions),
        ];
        let capabilities =
            claimed.into_iter().filter(|(_, served)| *served).map(|(name, _)| (name, json!({})));
        let identity = json!({ "name": info.name, "version": info.version });
        Self {
            serves,
            server_meta: format!(r#""io.modelcontextprotocol/serverInfo":{identity}"#),
            greeting: present(
                json!({ "capabilities": capabilities.collect::<Value>(), "instructions": info.instructions }),
            ),
            implementation: present(json!({
                "name": info.name,
                "version": info.version,
                "title": info.title,
                "description": info.description,
                "websiteUrl": info.website_url,
            }))
            .into(),
            entries: catalog.entries.iter().map(|entry| render(entry)).collect(),
        }
    }
}

/// The members that are not null. Clients choke on a null where a field may be left out.
pub(crate) fn present(object: Value) -> Map<String, Value> {
    let Value::Object(mut members) = object else { return Map::new() };
    members.retain(|_, value| !value.is_null());
    members
}

/// The name of the list that an entry is in, and the entry as it stands there.
pub(crate) fn render(entry: &Entry) -> (&'static str, Vec<u8>) {
    #[derive(Serialize)]
    struct Listed<'a> {
        name: &'a str,
        title: &'a str,
        description: &'a str,
        #[serde(flatten)]
        rest: Map<String, Value>,
    }
    let spec = entry.spec;
    let (list, rest) = match spec.role {
        Role::Tool => {
            let annotations = json!({
                "title": spec.title,
                "readOnlyHint": spec.hints.read_only,
                "destructiveHint": spec.hints.destructive,
                "idempotentHint": spec.hints.idempotent,
                "openWorldHint": spec.hints.open_world,
                "untrustedContentHint": spec.hints.untrusted_content,
                "consequentialHint": spec.hints.consequential,
            });
            ("tools", json!({ "annotations": annotations, "outputSchema": entry.output_schema }))
        }
        Role::Prompt => ("prompts", json!({ "arguments": prompt_arguments(entry) })),
        Role::Resource { uri, mime_type } if uri.contains('{') => {
            ("resourceTemplates", json!({ "uriTemplate": uri, "mimeType": mime_type }))
        }
        Role::Resource { uri, mime_type } => {
            ("resources", json!({ "uri": uri, "mimeType": mime_type }))
        }
    };
    let mut out = Vec::new();
    put(
        &mut out,
        &Listed {
            name: spec.name,
            title: spec.title,
            description: &entry.description,
            rest: present(rest),
        },
    );
    if spec.role == Role::Tool {
        // Spliced in as it is, so that the properties stay in the order of their declaration.
        out.pop();
        out.extend_from_slice(format!(r#","inputSchema":{}}}"#, entry.input.schema).as_bytes());
    }
    (list, out)
}

fn prompt_arguments(entry: &Entry) -> Vec<Map<String, Value>> {
    let argument = |Argument { key, description, is_required, .. }: &Argument| {
        present(json!({ "name": key, "description": description, "required": is_required }))
    };
    entry.arguments.iter().map(argument).collect()
}

impl Protocol {
    /// One page, in the order of the registry.
    pub(super) fn list(&self, list: &str, request: &Request<'_>) -> Result<Response, RpcError> {
        if request.params.get("cursor").is_some_and(|cursor| cursor.as_str() != Some("")) {
            return Err(RpcError::invalid_params("Lists come in one page, so no cursor is valid."));
        }
        let entries = self.engine.catalog.entries.iter().zip(&self.listings.entries);
        let entries =
            entries.filter(|(_, (name, _))| *name == list).map(|(entry, (_, json))| (entry, json));
        let (mut size, mut cache) = (0, SHARED);
        for (entry, json) in entries.clone() {
            let access = &entry.spec.access;
            size += json.len() + 1;
            if !(access.is_public() && access.remote && access.in_page) {
                cache = PERSONAL;
            }
        }
        Ok(request.reply.cached(cache).write(size, |out| {
            put(out, list);
            out.extend_from_slice(b":[");
            for (_, json) in
                entries.filter(|(entry, _)| self.engine.lists(entry, &request.sender.caller))
            {
                out.extend_from_slice(json);
                out.push(b',');
            }
            out.pop_if(|last| *last == b',');
            out.push(b']');
        }))
    }

    pub(super) fn discover(&self, request: &Request<'_>) -> Response {
        let mut result = self.listings.greeting.clone();
        result.insert("supportedVersions".into(), json!(Version::SUPPORTED));
        let server =
            format!(r#""io.modelcontextprotocol/serverInfo":{}"#, self.listings.implementation);
        request.reply.modern(&server).cached(SHARED).object(&result)
    }

    pub(super) fn initialize(&self, request: &Request<'_>) -> Response {
        let version =
            Version::negotiate(request.params.get("protocolVersion").and_then(Json::as_str));
        if let Carrier::Stream(connection) = request.sender.carrier {
            connection.shake_hands(version, request.params.get("clientInfo").and_then(client_name));
        }
        let mut result = self.listings.greeting.clone();
        result.insert("protocolVersion".into(), version.0.into());
        result.insert("serverInfo".into(), self.listings.implementation.clone());
        request.reply.object(&result)
    }
}
