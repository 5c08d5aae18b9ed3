//! The manual's examples, as doctests.
