//! Who is calling.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use http::{Extensions, HeaderMap, header};

use super::error::ToolError;
use super::state::{Provided, State};

/// A signed-in caller, as the host app knows them.
///
/// Return one from [`ServerBuilder::authenticate`](crate::ServerBuilder::authenticate), or put one
/// into the request's extensions from your own middleware. A `signed_in` tool can take it as a
/// parameter, and any tool an `Option` of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Principal {
    id: String,
    scopes: BTreeSet<String>,
}

impl Principal {
    /// The caller with this stable id, and no scopes.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), scopes: BTreeSet::new() }
    }

    /// Grants these scopes.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// The id that tokens, handles and rate limits are bound to.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether this scope was granted.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.scopes.contains(scope)
    }
}

/// Where a call says that it comes from. This is a label that any client can send, not a credential.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Surface {
    /// An MCP client, over HTTP or stdio, or a plain route.
    #[default]
    Remote,
    /// An agent in the visitor's browser, through the page script.
    InPage,
}

/// What a surface knows of one request.
#[derive(Clone, Default)]
pub(crate) struct Visit {
    pub principal: Option<Principal>,
    pub surface: Surface,
    pub headers: HeaderMap,
    pub extensions: Extensions,
    /// What the client calls itself.
    pub client_name: Option<String>,
}

/// A context parameter that says who is calling, and by which way.
#[derive(Clone)]
pub struct Caller {
    shared: Arc<(Visit, Arc<Provided>)>,
    /// The name of what is called.
    pub(crate) tool: Cow<'static, str>,
    pub(crate) confirmed: bool,
}

impl Caller {
    pub(crate) fn new(visit: Visit, provided: &Arc<Provided>) -> Self {
        Self {
            shared: Arc::new((visit, Arc::clone(provided))),
            tool: Cow::Borrowed(""),
            confirmed: false,
        }
    }

    /// The signed-in caller, or `None` for an anonymous one. A `signed_in` tool always has one.
    pub fn principal(&self) -> Option<&Principal> {
        self.shared.0.principal.as_ref()
    }

    /// Where the call says that it comes from.
    pub fn surface(&self) -> Surface {
        self.shared.0.surface
    }

    /// Whether this call passed the confirm step of a `consequential` tool.
    pub fn is_confirmed(&self) -> bool {
        self.confirmed
    }

    /// The request's headers. There are none on stdio.
    pub fn headers(&self) -> &HeaderMap {
        &self.shared.0.headers
    }

    /// A value that middleware put into the request's extensions.
    pub fn extension<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.shared.0.extensions.get()
    }

    /// State that the server was built with, for a `guard` or `complete` function.
    pub fn state<T: Send + Sync + 'static>(&self) -> Option<State<T>> {
        self.provided().state()
    }

    /// The client's own name or else its User-Agent, as at most 60 plain characters.
    /// The client chooses it, so it proves nothing.
    pub fn assistant(&self) -> String {
        let agent = self.headers().get(header::USER_AGENT).and_then(|agent| agent.to_str().ok());
        let names = [self.shared.0.client_name.as_deref(), agent.map(product)];
        let mut cleaned = names.into_iter().flatten().map(clean);
        cleaned.find(|name| !name.is_empty()).unwrap_or_else(|| "unknown".into())
    }

    /// A tag for whatever this call creates: `<host> MCP <tool> via <assistant>`.
    pub fn source_tag(&self) -> String {
        format!("{} MCP {} via {}", self.provided().host, self.tool, self.assistant())
    }

    /// The refusal of an anonymous caller, with what to tell the person.
    pub(crate) fn must_sign_in(&self) -> ToolError {
        let place = self
            .provided()
            .sign_in_url
            .as_ref()
            .map(|url| format!(" at {url}"))
            .unwrap_or_default();
        ToolError::unauthenticated(format!(
            "This needs a signed-in person. Ask them to sign in{place}, then try again."
        ))
    }

    pub(crate) fn provided(&self) -> &Provided {
        &self.shared.1
    }

    /// Bytes that tell callers apart in what is sealed for them. An address is never part of it.
    pub(crate) fn identity(&self) -> Vec<u8> {
        self.principal().map_or_else(Vec::new, |principal| [b"=", principal.id.as_bytes()].concat())
    }
}

impl fmt::Debug for Caller {
    // The headers hold credentials, so they stay out of logs.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut caller = f.debug_struct("Caller");
        caller.field("principal", &self.principal()).field("surface", &self.surface());
        caller.finish_non_exhaustive()
    }
}

/// The telling part of a User-Agent. Every browser and most bots begin with `Mozilla/5.0 (…)`.
fn product(agent: &str) -> &str {
    if !agent.starts_with("Mozilla/") {
        return agent;
    }
    if let Some((_, bot)) = agent.split_once("compatible;") {
        return bot.split([';', ')']).next().unwrap_or(bot);
    }
    let common = ["Mozilla/", "AppleWebKit/", "Gecko/", "Safari/", "Version/"];
    let mut products = agent.split(' ').filter(|word| word.contains('/'));
    products.rfind(|word| !common.iter().any(|name| word.starts_with(name))).unwrap_or(agent)
}

/// Keeps nothing that a page, a log or a spreadsheet could read as more than text.
fn clean(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c));
    let spaced = words.filter(|word| !word.is_empty()).flat_map(|word| word.chars().chain([' ']));
    let kept: String = spaced.skip_while(|c| !c.is_alphanumeric()).take(60).collect();
    kept.trim_end().to_owned()
}
