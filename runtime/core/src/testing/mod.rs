//! What users test their own tools with.

mod breaking;
mod client;
mod pin;

pub use client::Client;
pub use pin::assert_pinned;
