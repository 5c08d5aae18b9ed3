//! A server's settings, and the checks that can only be made once they are all known.

use std::any::{Any, TypeId};
use std::env::{self, VarError};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;

use super::Server;
use crate::call::Engine;
use crate::call::confirm::Confirmations;
use crate::call::hooks::{Hook, Hooks};
use crate::call::memory::Memory;
use crate::call::rate::Limits;
use crate::call::record::CallRecord;
use crate::call::slots::Slots;
use crate::call::store::{ConfirmationStore, MemoryStore, RateStore};
use crate::http::address::{FORWARDED_FOR, LOOPBACK, Proxies};
use crate::http::origin::{Origins, is_loopback};
use crate::http::route::Routes;
use crate::http::serve::Timeouts;
use crate::http::{Authenticate, Documents, Endpoint};
use crate::protocol::{Protocol, Settings};
use crate::seal::Sealer;
use crate::tool::caller::Principal;
use crate::tool::catalog::Catalog;
use crate::tool::context::Provided;
use crate::tool::definition::RateLimit;
use crate::tool::error::ToolError;
use crate::tool::info::ServerInfo;
use crate::tool::parameter::Need;
use crate::tool::registry::Registry;

/// Parsing, validating and deserializing all recurse, on a stack of 2 MiB.
const DEEPEST: usize = 256;

/// The settings of a [`Server`]. The defaults are safe for a public site.
#[must_use]
#[expect(clippy::struct_excessive_bools, reason = "they are independent switches")]
pub struct ServerBuilder {
    info: ServerInfo,
    registry: Registry,
    state: Vec<(TypeId, Arc<dyn Any + Send + Sync>)>,
    protocol: Settings,
    path: String,
    base_url: Option<String>,
    sign_in_url: Option<String>,
    allowed_origins: Vec<String>,
    well_known: bool,
    plain_routes: bool,
    lenient: bool,
    list_protected: bool,
    ignored_keys: Vec<String>,
    budget: Option<usize>,
    secret: Option<String>,
    deadline: Duration,
    read_timeout: Duration,
    idle_timeout: Option<Duration>,
    max_calls_in_flight: u32,
    rate_limit: Option<RateLimit>,
    rate_store: Option<Arc<dyn RateStore>>,
    trusted_proxies: Vec<String>,
    client_address_header: String,
    confirmations: Confirmations,
    authenticate: Option<Authenticate>,
    hooks: Vec<Hook>,
    #[cfg(feature = "oauth")]
    oauth: Option<crate::OAuth>,
    #[cfg(feature = "relay")]
    transport: Option<crate::Transport>,
}

/// Why a server could not be built.
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError(String);

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

/// What is served.
impl ServerBuilder {
    pub(super) fn new(info: ServerInfo) -> Self {
        Self {
            info,
            registry: Registry::default(),
            state: Vec::new(),
            protocol: Settings {
                max_message_bytes: 4 << 20,
                max_depth: 64,
                strict_headers: false,
                pretty_text: true,
            },
            path: "/api/mcp".into(),
            base_url: None,
            sign_in_url: None,
            allowed_origins: Vec::new(),
            well_known: true,
            plain_routes: false,
            lenient: false,
            list_protected: false,
            ignored_keys: strings(["toolCallId", "wait_for_previous"]),
            budget: None,
            secret: None,
            deadline: Duration::from_secs(50),
            read_timeout: Timeouts::READ,
            idle_timeout: None,
            max_calls_in_flight: 1024,
            rate_limit: Some(RateLimit::per_minute(60)),
            rate_store: None,
            trusted_proxies: strings(LOOPBACK),
            client_address_header: FORWARDED_FOR.into(),
            confirmations: Confirmations {
                store: Arc::new(MemoryStore::new()),
                lifetime: Duration::from_mins(5),
            },
            authenticate: None,
            hooks: Vec::new(),
            #[cfg(feature = "oauth")]
            oauth: None,
            #[cfg(feature = "relay")]
            transport: None,
        }
    }

    /// Adds the tools of a [`tools!`](crate::tools) list. Call it once for each list.
    pub fn tools(self, tools: Registry) -> Self {
        Self { registry: self.registry.and(tools), ..self }
    }

    /// Adds the prompts of a [`prompts!`](crate::prompts) list.
    pub fn prompts(self, prompts: Registry) -> Self {
        self.tools(prompts)
    }

    /// Adds the resources of a [`resources!`](crate::resources) list.
    pub fn resources(self, resources: Registry) -> Self {
        self.tools(resources)
    }

    /// Provides the value for `State<T>` parameters. Call it once for each type.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.state.push((TypeId::of::<T>(), Arc::new(value)));
        self
    }

    /// Moves the endpoint. Default: `/api/mcp`.
    pub fn path(self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// The site's public URL, which gives the card's URL and the allowed origin.
    /// Without it the server answers loopback hosts and origins only.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Lets pages from these origins call too, with their cookies. `"*"` lets any page call, without.
    pub fn allowed_origins(self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allowed_origins: strings(origins), ..self }
    }

    /// Whether to serve anything under `/.well-known`. Turn it off where the app has its own, or
    /// mounts a second server. Default: on.
    pub fn well_known(self, well_known: bool) -> Self {
        Self { well_known, ..self }
    }

    /// Also serves each tool at `<endpoint>/tools/<name>`, for callers that speak no MCP.
    pub fn plain_routes(self) -> Self {
        Self { plain_routes: true, ..self }
    }
}

/// How messages are read and written.
impl ServerBuilder {
    /// Reads `"5"`, `"false"` or `"[1]"` as the value that it spells where a string is not
    /// wanted, and then validates it in full.
    pub fn lenient(self) -> Self {
        Self { lenient: true, ..self }
    }

    /// The top-level arguments that are dropped unless a tool declares them, because hosts add them.
    /// Default: `toolCallId` and `wait_for_previous`.
    pub fn ignored_arguments(self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { ignored_keys: strings(keys), ..self }
    }

    /// Whether modern requests must send the mirrored headers. A wrong one is always refused.
    /// Default: off, since many clients leave them out.
    pub fn strict_headers(mut self, strict: bool) -> Self {
        self.protocol.strict_headers = strict;
        self
    }

    /// Writes the text copy of a structured result without indentation.
    pub fn compact_text(mut self) -> Self {
        self.protocol.pretty_text = false;
        self
    }

    /// The most characters in a result, for tools with no `budget` of their own.
    /// Default: 100,000, and 1,450 for a page.
    pub fn budget(self, characters: usize) -> Self {
        Self { budget: Some(characters), ..self }
    }

    /// The largest request body, or line on stdio. Default: 4 MiB.
    pub fn max_body_bytes(mut self, bytes: usize) -> Self {
        self.protocol.max_message_bytes = bytes;
        self
    }

    /// How deep a message's arrays and objects may nest, up to 256. Default: 64.
    pub fn max_depth(mut self, depth: usize) -> Self {
        self.protocol.max_depth = depth;
        self
    }
}

/// Who may do what.
impl ServerBuilder {
    /// Says who is calling, from a request's headers. `Ok(None)` is an anonymous caller, and an
    /// error refuses the request. A [`Principal`] in the request's extensions takes precedence.
    pub fn authenticate<F, Found>(self, hook: F) -> Self
    where
        F: Fn(HeaderMap) -> Found + Send + Sync + 'static,
        Found: Future<Output = Result<Option<Principal>, ToolError>> + Send + 'static,
    {
        Self { authenticate: Some(Box::new(move |headers| Box::pin(hook(headers)))), ..self }
    }

    /// Where an anonymous caller is told to send the person. Default: [`Self::base_url`].
    pub fn sign_in_url(self, url: impl Into<String>) -> Self {
        Self { sign_in_url: Some(url.into()), ..self }
    }

    /// Accepts OAuth access tokens, and challenges clients to get one. It needs [`Self::base_url`].
    #[cfg(feature = "oauth")]
    pub fn oauth(self, oauth: crate::OAuth) -> Self {
        Self { oauth: Some(oauth), ..self }
    }

    /// Lists `signed_in` and `scopes` tools to remote callers who cannot use them yet, so that a
    /// client can sign in when one is called. They stay off the card and the page.
    pub fn list_protected_tools(self) -> Self {
        Self { list_protected: true, ..self }
    }

    /// Takes calls only through a [`Relay`](crate::Relay) with the same transport.
    #[cfg(feature = "relay")]
    pub fn behind_relay(self, transport: crate::Transport) -> Self {
        Self { transport: Some(transport), ..self }
    }

    /// The key for handles, cursors and tokens, in the place of `TOOLCAST_SECRET`. Older secrets
    /// may follow it after commas, and still open what they sealed.
    pub fn secret(self, secrets: impl Into<String>) -> Self {
        Self { secret: Some(secrets.into()), ..self }
    }

    /// How long a confirmation token lasts. Default: five minutes.
    pub fn confirmation_lifetime(mut self, lifetime: Duration) -> Self {
        self.confirmations.lifetime = lifetime;
        self
    }

    /// Where spent confirmations are kept. Default: this process's memory.
    pub fn confirmation_store(mut self, store: impl ConfirmationStore) -> Self {
        self.confirmations.store = Arc::new(store);
        self
    }
}

/// How much one caller may take.
impl ServerBuilder {
    /// Calls for each caller, of tools with no `rate_limit` of their own. `None` is no limit.
    /// Default: 60 a minute.
    pub fn rate_limit(self, limit: impl Into<Option<RateLimit>>) -> Self {
        Self { rate_limit: limit.into(), ..self }
    }

    /// Also counts calls in a store that instances share.
    pub fn rate_store(self, store: impl RateStore) -> Self {
        Self { rate_store: Some(Arc::new(store)), ..self }
    }

    /// Shares spent confirmations and rate limits through Redis.
    #[cfg(feature = "redis")]
    pub fn redis(self, store: crate::RedisStore) -> Self {
        self.confirmation_store(store.clone()).rate_store(store)
    }

    /// The addresses or ranges, such as `10.0.0.0/8`, of the proxies that may name the client.
    /// Default: loopback.
    pub fn trusted_proxies(self, proxies: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { trusted_proxies: strings(proxies), ..self }
    }

    /// The header in which trusted proxies list addresses. Default: `X-Forwarded-For`.
    pub fn client_address_header(self, name: impl Into<String>) -> Self {
        Self { client_address_header: name.into(), ..self }
    }

    /// How long a call may take, with `authenticate` and the stores. Default: 50 s.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// How long a client has for its headers and again for its body. Default: 30 s.
    pub fn read_timeout(self, read_timeout: Duration) -> Self {
        Self { read_timeout, ..self }
    }

    /// How long a connection is kept between requests. Keep it above your load balancer's.
    /// Default: 75 s, or the read timeout if that is longer.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout: Some(idle_timeout), ..self }
    }

    /// How many functions may run at once, of which each caller gets a share. Further calls get 429.
    /// Default: 1,024.
    pub fn max_calls_in_flight(self, max_calls_in_flight: u32) -> Self {
        Self { max_calls_in_flight, ..self }
    }

    /// Gives `hook` a record of each tool call, after the reply. Hooks run on a thread of their
    /// own and may block. If they fall 4,096 records behind, more are dropped and
    /// [counted](Server::dropped_records).
    pub fn on_tool_call(mut self, hook: impl FnMut(&CallRecord) + Send + 'static) -> Self {
        self.hooks.push(Box::new(hook));
        self
    }
}

impl ServerBuilder {
    /// Checks the settings and the registry, and renders what never changes.
    pub fn build(self) -> Result<Server, BuildError> {
        self.info.check().map_err(String::from)?;
        if self.protocol.max_depth > DEEPEST {
            return Err(format!("max_depth can be {DEEPEST} at most").into());
        }
        let catalog = Catalog::new(self.registry, self.budget)?;
        let origins = Origins::new(self.base_url.as_deref(), &self.allowed_origins)?;
        let host = origins.base.as_ref().map_or("localhost", |site| &site.host).into();
        let sign_in_url = self.sign_in_url.or(self.base_url);
        let provided =
            Provided { state: self.state, sealer: sealer(self.secret)?, host, sign_in_url };
        require_state(&catalog, &provided)?;
        #[cfg(feature = "relay")]
        let guard = self.transport.map(|transport| transport.guard()).transpose()?;
        let routes = Routes {
            endpoint: Routes::endpoint(&self.path)?,
            well_known: self.well_known,
            plain: self.plain_routes,
            internal: std::cfg_select! { feature = "relay" => guard.is_some(), _ => false },
        };
        #[cfg(feature = "oauth")]
        let oauth = self.oauth.map(|oauth| {
            crate::http::oauth::ResourceServer::new(oauth, origins.base.as_ref(), &routes, &catalog)
        });
        let public = origins.base.as_ref().is_some_and(|site| !is_loopback(&site.host));
        let hooks = (!self.hooks.is_empty()).then(|| Hooks::start(self.hooks).map(Arc::new));
        // A longer deadline could overflow an `Instant`.
        let deadline = self.deadline.min(Duration::from_hours(24 * 365));
        let reports_progress = catalog.needs().any(|(_, need)| matches!(need, Need::Progress));
        let engine = Engine {
            provided: Arc::new(provided),
            lenient: self.lenient,
            ignored_keys: self.ignored_keys,
            list_protected: self.list_protected,
            reports_progress,
            limits: Limits::new(self.rate_limit, &catalog, self.rate_store, deadline),
            deadline,
            confirmations: self.confirmations,
            slots: Arc::new(Slots::new(self.max_calls_in_flight as usize)),
            memory: Memory::new(self.protocol.max_message_bytes),
            hooks: hooks
                .transpose()
                .map_err(|error| format!("no thread for on_tool_call: {error}"))?,
            catalog,
        };
        Ok(Server(Arc::new(Endpoint {
            protocol: Arc::new(Protocol::new(engine, self.info, self.protocol)),
            routes,
            origins,
            proxies: Proxies::new(&self.trusted_proxies, &self.client_address_header, public)?,
            documents: Documents::default(),
            timeouts: Timeouts {
                read: self.read_timeout,
                idle: self.idle_timeout.unwrap_or(Timeouts::IDLE.max(self.read_timeout)),
            },
            authenticate: self.authenticate,
            #[cfg(feature = "oauth")]
            oauth: oauth.transpose()?,
            #[cfg(feature = "relay")]
            guard,
        })))
    }
}

fn sealer(given: Option<String>) -> Result<Sealer, String> {
    const VARIABLE: &str = "TOOLCAST_SECRET";
    match given.map_or_else(
        || env::var(VARIABLE).map(|secrets| (VARIABLE, secrets)),
        |secrets| Ok(("the secret", secrets)),
    ) {
        Ok((source, secrets)) => {
            Sealer::from_secrets(&secrets).map_err(|why| format!("{source} {why}"))
        }
        Err(VarError::NotPresent) => Ok(Sealer::ephemeral()),
        Err(VarError::NotUnicode(_)) => Err(format!("{VARIABLE} is not text")),
    }
}

fn require_state(catalog: &Catalog, provided: &Provided) -> Result<(), String> {
    catalog.needs().try_for_each(|(entry, need)| match need {
        Need::State(wanted) if provided.state.iter().all(|(given, _)| *given != wanted().0) => {
            Err(format!(
                "`{}` takes `State<{1}>`, but no `{1}` was given to `.state(…)`",
                entry.spec.name,
                wanted().1
            ))
        }
        _ => Ok(()),
    })
}

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder").field("name", &self.info.name).finish_non_exhaustive()
    }
}

#[doc(hidden)]
impl From<String> for BuildError {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// `?` in `main` prints this form, so it is the plain message too.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BuildError {}
