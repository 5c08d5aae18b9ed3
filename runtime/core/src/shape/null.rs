//! What null means.

/// What null means for a key that may be left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Null {
    /// The same as leaving the key out.
    Absent,
    /// The same, unless the field has a serde default, which the type's own code can tell it from.
    Converted,
    /// `Some(None)`.
    Nested,
    /// Something of its own, to the code that reads it.
    Kept,
}

impl Null {
    pub const fn clears(self) -> bool {
        matches!(self, Self::Nested | Self::Kept)
    }
}
