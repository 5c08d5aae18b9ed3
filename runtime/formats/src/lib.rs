//! JSON Schema's `pattern` and `format`, with the meaning that JSON Schema gives them, and names.
//!
//! toolcast's macros use this crate to refuse a bad declaration, and its runtime uses it to
//! validate arguments, so the two cannot disagree. Depend on `toolcast` instead.

mod format;
mod names;
mod pattern;

pub use format::Format;
pub use names::{is_scope, title_of};
pub use pattern::Pattern;
