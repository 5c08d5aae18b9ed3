//! JSON-RPC and both eras of MCP: a message in, and any number of messages out.

mod accept;
mod cancel;
mod closing;
mod complete;
mod connection;
pub(crate) mod content;
mod credentials;
mod dispatch;
mod envelope;
pub(crate) mod error;
mod greeting;
mod handshake;
mod invoke;
mod kept;
mod listener;
mod listing;
mod logging;
mod mirrors;
mod outcome;
mod pretty;
mod questions;
mod readable;
mod reply;
mod request;
pub(crate) mod response;
mod rounds;
mod session;
mod shared;
mod stream;
mod subscribe;
mod version;

#[cfg(feature = "relay")]
pub(crate) use self::closing::Closing;
pub(crate) use self::connection::Connection;
pub(crate) use self::error::RpcError;
pub(crate) use self::greeting::Greeting;
pub(crate) use self::request::{Carrier, Exchange};
pub(crate) use self::response::{Answer, Messages};
pub(crate) use self::session::{SESSION_ID, Session};
pub(crate) use self::shared::{Protocol, Settings};
pub(crate) use self::version::{CAPABILITIES_KEY, VERSION_KEY, Version};
