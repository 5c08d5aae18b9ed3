//! What an input looks like: a constant tree that is both published and enforced.
//!
//! `#[derive(ToolInput)]` builds a [`Shape`] from the const functions here, which refuse a wrong
//! declaration while the user's crate compiles. [`schema`] renders the tree as JSON Schema, also
//! at compile time, and [`validate`] walks a request's arguments against it.

mod bounds;
mod build;
pub(crate) mod check;
pub(crate) mod defaults;
mod describe;
mod external;
pub(crate) mod fault;
mod field;
pub(crate) mod form;
mod input;
pub(crate) mod keys;
mod meter;
pub(crate) mod mistake;
mod null;
mod probe;
mod rules;
pub(crate) mod schema;
pub(crate) mod supplied;
pub(crate) mod text;
mod tree;
pub(crate) mod types;
pub(crate) mod validate;

pub use toolcast_formats::Format;

pub(crate) use self::bounds::{BASE64, decoded_len};
pub use self::bounds::{Compiled, Number, Pattern};
pub(crate) use self::fault::{Faults, Invalid, Quoted};
pub use self::field::{NotAnOption, Optionality};
pub use self::form::Form;
pub(crate) use self::input::{Argument, Input};
pub use self::keys::Keys;
pub(crate) use self::meter::{Budget, Excess, untyped_size};
pub(crate) use self::mistake::Mistake;
pub(crate) use self::supplied::SuppliedForm;
pub use self::tree::{Field, Literal, Named, Presence, Select, Shape, ToolInput, Variant};
pub(crate) use self::tree::{Holds, Kind};
pub(crate) use self::validate::Options;
