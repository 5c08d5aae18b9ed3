//! The annotations of a tool.

/// What a tool says of its own behaviour. An unstated hint has the protocol's cautious value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "they are the protocol's own flags")]
pub struct Hints {
    /// It changes nothing.
    pub read_only: bool,
    /// It may overwrite or delete.
    pub destructive: bool,
    /// Repeating a call has no further effect.
    pub idempotent: bool,
    /// It may reach beyond this service's own data.
    pub open_world: bool,
    /// Its results may hold text that strangers wrote.
    pub untrusted_content: bool,
    /// It runs only once the person has confirmed.
    pub consequential: bool,
}

/// The hints as an author states them. Each departs from the cautious value.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "they are the attribute's own flags")]
pub struct Stated {
    pub read_only: bool,
    pub additive: bool,
    pub idempotent: bool,
    pub closed_world: bool,
    pub untrusted_content: bool,
    pub consequential: bool,
}

impl Stated {
    pub const NOTHING: Self = Self {
        read_only: false,
        additive: false,
        idempotent: false,
        closed_world: false,
        untrusted_content: false,
        consequential: false,
    };

    pub const fn hints(self) -> Hints {
        Hints {
            read_only: self.read_only,
            destructive: !self.read_only && !self.additive,
            idempotent: self.read_only || self.idempotent,
            open_world: !self.closed_world,
            untrusted_content: self.untrusted_content,
            consequential: self.consequential,
        }
    }
}
