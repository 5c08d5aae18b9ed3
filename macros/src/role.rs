//! What a function is declared as.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Tool,
    Prompt,
    Resource,
}

/// The name of the runtime's type for it.
impl ToTokens for Role {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Tool => quote!(Tool),
            Self::Prompt => quote!(Prompt),
            Self::Resource => quote!(Resource),
        });
    }
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Tool, Self::Prompt, Self::Resource];

    pub fn noun(self) -> &'static str {
        ["tool", "prompt", "resource"][self as usize]
    }

    /// The associated const that holds the definition.
    pub fn constant(self, span: Span) -> Ident {
        Ident::new(&self.noun().to_uppercase(), span)
    }
}
