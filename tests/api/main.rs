//! Tests through the public API that need nothing but Rust.

mod access;
mod agreement;
mod arguments;
mod asking;
mod confirm;
mod corpus;
mod declaration;
mod discovery;
mod endpoint;
mod handles;
mod lifetime;
mod origins;
mod paging;
mod pinning;
mod plain;
mod progress;
mod rate;
mod records;
mod relay;
mod resources;
mod results;
mod support;
mod types;
