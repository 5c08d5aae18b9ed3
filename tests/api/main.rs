//! Tests through the public API that need nothing but Rust.

mod agreement;
mod corpus;
mod support;
