//! A server's settings with their defaults, and those that say what is served.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::Server;
use crate::call::{Confirmations, Hook, MemoryStore, Policy, RateStore};
use crate::http::origin::Site;
use crate::http::{Authenticate, Authority, FORWARDED_FOR, Gate, LOOPBACK, Routes, Timeouts};
use crate::protocol::Settings;
use crate::tool::{RateLimit, Registry, ServerInfo, role};

/// The settings of a [`Server`]. The defaults are safe for a public site.
#[must_use]
pub struct ServerBuilder {
    pub(super) info: ServerInfo<String>,
    pub(super) tools: Registry,
    pub(super) prompts: Registry<role::Prompt>,
    pub(super) resources: Registry<role::Resource>,
    pub(super) state: Vec<(TypeId, Arc<dyn Any + Send + Sync>)>,
    pub(super) protocol: Settings,
    pub(super) policy: Policy,
    pub(super) path: String,
    pub(super) base_url: Option<String>,
    pub(super) sign_in_url: Option<String>,
    pub(super) allowed_origins: Vec<String>,
    pub(super) well_known: bool,
    pub(super) plain_routes: bool,
    pub(super) budget: Option<usize>,
    pub(super) secret: Option<String>,
    pub(super) read_timeout: Duration,
    pub(super) idle_timeout: Option<Duration>,
    pub(super) max_calls_in_flight: u32,
    pub(super) rate_limit: Option<RateLimit>,
    pub(super) rate_store: Option<Arc<dyn RateStore>>,
    pub(super) trusted_proxies: Vec<String>,
    pub(super) client_address_header: String,
    pub(super) confirmations: Confirmations,
    pub(super) authenticate: Option<Authenticate>,
    pub(super) hooks: Vec<Hook>,
    pub(crate) authority: Option<Box<MakeAuthority>>,
    pub(crate) gate: Option<Result<Box<dyn Gate>, String>>,
}

/// An authority needs the server's URL, which is known only once all settings are.
type MakeAuthority =
    dyn FnOnce(Option<&Site>, &Routes) -> Result<Box<dyn Authority>, String> + Send;

pub(super) fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

impl Server {
    /// Begins a server. `info` comes from [`server_info!`](crate::server_info).
    pub fn builder(info: ServerInfo<impl Into<String>>) -> ServerBuilder {
        ServerBuilder::new(info.into_owned())
    }
}

/// What is served.
impl ServerBuilder {
    fn new(info: ServerInfo<String>) -> Self {
        Self {
            info,
            tools: Registry::default(),
            prompts: Registry::default(),
            resources: Registry::default(),
            state: Vec::new(),
            protocol: Settings {
                max_message_bytes: 4 << 20,
                max_depth: 64,
                strict_headers: false,
                pretty_text: true,
            },
            policy: Policy {
                lenient: false,
                ignored_keys: strings(["toolCallId", "wait_for_previous"]),
                list_protected: false,
                deadline: Duration::from_secs(50),
            },
            path: "/api/mcp".into(),
            base_url: None,
            sign_in_url: None,
            allowed_origins: Vec::new(),
            well_known: true,
            plain_routes: false,
            budget: None,
            secret: None,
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
            authority: None,
            gate: None,
        }
    }

    /// Adds the tools of a [`tools!`](crate::tools) list. Call it once for each list.
    pub fn tools(self, tools: Registry) -> Self {
        Self { tools: self.tools.and(tools), ..self }
    }

    /// Adds the prompts of a [`prompts!`](crate::prompts) list.
    pub fn prompts(self, prompts: Registry<role::Prompt>) -> Self {
        Self { prompts: self.prompts.and(prompts), ..self }
    }

    /// Adds the resources of a [`resources!`](crate::resources) list.
    pub fn resources(self, resources: Registry<role::Resource>) -> Self {
        Self { resources: self.resources.and(resources), ..self }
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

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder").field("name", &self.info.name).finish_non_exhaustive()
    }
}
