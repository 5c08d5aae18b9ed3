//! JSON-RPC and both eras of MCP: a message in, and any number of messages out.

mod accept;
mod complete;
mod connection;
pub(crate) mod content;
mod dispatch;
mod envelope;
pub(crate) mod error;
mod greeting;
mod invoke;
mod listing;
mod mirrors;
mod outcome;
mod pretty;
mod reply;
mod request;
pub(crate) mod response;
mod shared;
mod stream;
mod version;

pub(crate) use self::connection::Connection;
pub(crate) use self::error::RpcError;
pub(crate) use self::greeting::Greeting;
pub(crate) use self::request::{Carrier, Exchange};
pub(crate) use self::shared::{Protocol, Settings};
pub(crate) use self::stream::Answer;
pub(crate) use self::version::{CAPABILITIES_KEY, VERSION_KEY, Version};
