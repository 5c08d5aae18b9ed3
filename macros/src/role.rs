//! What a function is declared as.

use proc_macro2::{Ident, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Tool,
    Prompt,
    Resource,
}

impl Role {
    pub fn noun(self) -> &'static str {
        ["tool", "prompt", "resource"][self as usize]
    }

    /// The associated const that holds the definition.
    pub fn constant(self, span: Span) -> Ident {
        Ident::new(&self.noun().to_uppercase(), span)
    }
}
