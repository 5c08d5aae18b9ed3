//! What is wrong with a server's settings.

use std::fmt;

/// Why a server could not be built.
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError(String);

#[doc(hidden)]
impl From<String> for BuildError {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// `?` in `main` prints this form, so it is the plain message too.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BuildError {}
