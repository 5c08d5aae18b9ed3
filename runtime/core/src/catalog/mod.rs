//! A server's registries, checked and made ready to serve: one snapshot that every surface reads.

mod descriptor;
pub(crate) mod listing;
mod snapshot;
mod template;

pub(crate) use self::descriptor::{CEILING, Cache, Descriptor};
pub(crate) use self::snapshot::{Catalog, Entry, List, Section};
