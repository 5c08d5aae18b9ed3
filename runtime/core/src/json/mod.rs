//! A JSON document as one flat array of nodes, whose strings borrow from the request.
//!
//! `serde_json` parses a message once into a [`Tape`]. The envelope, the validator and the user's
//! own `Deserialize` then read [`Json`] views of it, in any order and without allocating.

mod de;
mod parse;
mod salvage;
mod tape;
mod write;

pub(crate) use self::parse::{ParseError, most_nodes, parse};
pub(crate) use self::salvage::IdScanner;
pub use self::tape::Json;
pub(crate) use self::tape::{Extent, Node, Tape};
pub(crate) use self::write::{present, put};
