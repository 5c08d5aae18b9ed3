//! Everything of toolcast up to its `Server`. Depend on `toolcast`, which re-exports it.

mod adapters;
mod call;
mod catalog;
mod host;
mod http;
mod json;
mod protocol;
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

#[cfg(feature = "oauth")]
pub use crate::adapters::oauth::OAuth;
#[cfg(feature = "redis")]
pub use crate::adapters::redis::RedisStore;
#[cfg(feature = "relay")]
pub use crate::adapters::relay::{Relay, RelayBuilder, signature::Transport};
pub use crate::call::{
    CallOutcome, CallRecord, Claim, ConfirmationStore, RateStore, RunOutcome, StoreFuture, Token,
};
pub use crate::host::signal::shutdown_signal;
pub use crate::http::{AgentAccess, CardLink, FormError, FormTool, LinkLayer, PageScript};
pub use crate::server::{Server, builder::ServerBuilder, error::BuildError};
pub use crate::shape::{Form, ToolInput};
pub use crate::testing::{Client, assert_pinned};
pub use crate::tool::{
    Ask, BoxError, Caller, Cancellation, Capability, Completion, Content, Cursor, Definition,
    ErrorCode, Handle, HandleId, Handles, Hints, IntoToolError, Message, Offset, Page, Principal,
    Progress, RateLimit, Registry, ServerInfo, State, Steps, Surface, ToolError, role,
};

/// What the macros' output names. It changes with every release.
#[doc(hidden)]
pub mod __private {
    pub use std::borrow::Cow::Borrowed;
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
    pub use crate::shape::mistake::assert_valid;
    pub use crate::shape::schema::{schema_bytes, schema_len};
    pub use crate::shape::text::valid_prefix;
    pub use crate::shape::types::{Derived, Link};
    pub use crate::shape::{
        Compiled, Field, Format, Keys, Literal, Named, NotAnOption, Number, Optionality, Pattern,
        Select, Shape, Variant,
    };
    pub use crate::tool::checks::{description, fillable_by_uri, listed_once, name, summarisable};
    pub use crate::tool::role::{Prompt, Resource, Returns, Summary, Tool};
    pub use crate::tool::{
        Access, CONFIRMATION_TOKEN, Context, Failure, Handler, Job, Lend, Probe, Settle, Slot,
        Spec, Stated, Suggestions, blocking, dispatch,
    };

    pub mod info {
        pub use crate::tool::info::{description, instructions, name, title, version, website_url};
    }
}
