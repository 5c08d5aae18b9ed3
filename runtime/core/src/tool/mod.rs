//! What users hold: definitions, parameters, results and errors. Nothing here knows the wire.

#![allow(missing_docs, reason = "much of what is public here is for the macros")]

mod access;
pub(crate) mod ask;
mod caller;
mod cancellation;
pub(crate) mod checks;
mod completion;
mod content;
mod context;
mod definition;
mod error;
mod handle;
mod hints;
pub(crate) mod info;
mod moments;
mod outlet;
mod output;
pub(crate) mod output_schema;
pub(crate) mod page;
pub(crate) mod parameter;
mod progress;
mod rate_limit;
mod registry;
mod returns;
pub mod role;
mod spec;
mod state;

pub use self::access::Access;
pub use self::ask::{Ask, Capability};
pub use self::caller::{Caller, Principal, Surface};
pub use self::cancellation::Cancellation;
pub use self::completion::{Completer, Completion, Suggestions};
pub use self::content::{Content, Message};
pub use self::context::{CONFIRMATION_TOKEN, Context};
pub use self::definition::Definition;
pub use self::error::{BoxError, ErrorCode, IntoToolError, ToolError};
pub use self::handle::{Handle, HandleId, Handles};
pub use self::hints::{Hints, Stated};
pub use self::info::ServerInfo;
pub use self::output::{Failure, Job, ResourceOutput, ToolOutput, blocking};
pub use self::page::{Cursor, Offset, Page};
pub use self::parameter::{Lend, Need, Parameter, Slot};
pub use self::progress::{Progress, Steps};
pub use self::rate_limit::RateLimit;
pub use self::registry::Registry;
pub use self::returns::{Probe, Settle, dispatch};
pub use self::spec::{Handler, Spec};
pub use self::state::State;
pub(crate) use self::{
    ask::Requests, caller::Visit, cancellation::Signals, content::Block, content::Body,
    context::Binding, outlet::Notice, outlet::Outlet, state::Provided,
};
