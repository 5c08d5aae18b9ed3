//! Everything of toolcast up to its `Server`. Depend on `toolcast`, which re-exports it.

mod call;
mod host;
mod http;
mod json;
mod protocol;
#[cfg(feature = "redis")]
mod redis;
mod seal;
mod server;
#[allow(missing_docs, reason = "most of what is public here is for the macros")]
mod shape;
mod stdio;
mod testing;
mod tool;

pub use ::http::HeaderMap;
pub use axum::Extension;
pub use toolcast_macros::{
    ToolInput, mcp_prompt, mcp_resource, mcp_tool, prompts, resources, server_info, tools,
};

pub use crate::call::record::{CallOutcome, CallRecord};
pub use crate::call::store::{Claim, ConfirmationStore, RateStore, RunOutcome, StoreFuture, Token};
pub use crate::host::signal::shutdown_signal;
pub use crate::http::discovery::{AgentAccess, LinkLayer, LinkService};
pub use crate::http::form::{FormError, FormTool};
#[cfg(feature = "oauth")]
pub use crate::http::oauth::OAuth;
pub use crate::http::script::PageScript;
#[cfg(feature = "relay")]
pub use crate::http::{
    relay::{Relay, RelayBuilder},
    signature::Transport,
};
#[cfg(feature = "redis")]
pub use crate::redis::RedisStore;
pub use crate::server::{BuildError, Server, ServerBuilder};
pub use crate::shape::ToolInput;
pub use crate::shape::form::Form;
pub use crate::testing::{Client, assert_pinned};
pub use crate::tool::ask::{Ask, Capability};
pub use crate::tool::caller::{Caller, Principal, Surface};
pub use crate::tool::completion::Completion;
pub use crate::tool::content::{Content, Message};
pub use crate::tool::context::{Cancellation, State};
pub use crate::tool::definition::{Definition, Hints, RateLimit};
pub use crate::tool::error::{BoxError, ErrorCode, IntoToolError, ToolError};
pub use crate::tool::handle::{Handle, HandleId, Handles};
pub use crate::tool::info::ServerInfo;
pub use crate::tool::page::{Cursor, Offset, Page};
pub use crate::tool::progress::{Progress, Steps};
pub use crate::tool::registry::Registry;

/// What the macros' output names. It changes with every release.
#[doc(hidden)]
pub mod __private {
    pub use std::boxed::Box;
    pub use std::option::Option::{self, None, Some};
    pub use std::result::Result::{self, Err, Ok};
    pub use std::string::String;
    pub use std::time::Duration;
    pub use std::vec::Vec;

    pub use serde::de::DeserializeOwned;
    pub use serde_json::Value;

    pub use crate::shape::check::{passes, read, read_as, reads, was_read};
    pub use crate::shape::defaults::object_as_sent;
    pub use crate::shape::form::form_field;
    pub use crate::shape::keys::Keys;
    pub use crate::shape::mistake::sound;
    pub use crate::shape::schema::{schema_bytes, schema_len};
    pub use crate::shape::text::valid_prefix;
    pub use crate::shape::types::{Derived, Link};
    pub use crate::shape::{
        Compiled, Field, Format, Literal, Named, NotAnOption, Number, Optionality, Pattern, Select,
        Shape, Variant,
    };
    pub use crate::tool::completion::Suggestions;
    pub use crate::tool::context::Context;
    pub use crate::tool::definition::{
        Access, CONFIRMATION_TOKEN, Job, Role, Spec, description, name, readable, templated,
        unrepeated,
    };
    pub use crate::tool::parameter::{Lend, Slot};
    pub use crate::tool::returns::{
        AsPrompt, AsResource, AsSummary, AsTool, Probe, Settle, blocking, dispatch,
    };

    pub mod info {
        pub use crate::tool::info::{description, instructions, name, title, version, website_url};
    }
}
