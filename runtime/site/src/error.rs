//! What goes wrong before a site is served.

use std::fmt;
use std::path::Path;

/// Why content or a database could not be loaded. A mistake in a file reads `FILE:LINE: cause`.
#[derive(Clone, PartialEq, Eq)]
pub struct SiteError(String);

impl SiteError {
    pub(super) fn new(message: String) -> Self {
        Self(message)
    }

    /// An error that names its file.
    pub fn in_file(file: &Path, cause: impl fmt::Display) -> Self {
        Self(format!("{}: {cause}", file.display()))
    }

    pub(super) fn at_line(file: &Path, line: usize, cause: impl fmt::Display) -> Self {
        Self(format!("{}:{line}: {cause}", file.display()))
    }
}

impl fmt::Display for SiteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// `?` in `main` prints this form, so it is the plain message too.
impl fmt::Debug for SiteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SiteError {}
