//! One tool: its definition, its parameters, what it returns, and the registry that lists it.
//! Prompts and resources are tools in another role. Nothing here knows the wire.

pub(crate) mod ask;
pub(crate) mod caller;
pub(crate) mod catalog;
#[allow(missing_docs, reason = "most of what is public here is for the macros")]
pub(crate) mod completion;
pub(crate) mod content;
pub(crate) mod context;
#[allow(missing_docs, reason = "most of what is public here is for the macros")]
pub(crate) mod definition;
pub(crate) mod error;
pub(crate) mod handle;
#[allow(missing_docs, reason = "most of what is public here is for the macros")]
pub(crate) mod info;
mod moments;
mod output_schema;
pub(crate) mod page;
#[allow(missing_docs, reason = "most of what is public here is for the macros")]
pub(crate) mod parameter;
pub(crate) mod progress;
pub(crate) mod registry;
#[allow(missing_docs, reason = "most of what is public here is for the macros")]
pub(crate) mod returns;
pub(crate) mod template;
