//! The const items of a function.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::Attribute;

use crate::owner::Owner;

/// Each check is a const item of its own, so that `cargo check` evaluates it, and one mistake
/// neither hides nor causes another.
pub struct Constants<'a> {
    pub owner: Option<Owner<'a>>,
    pub items: TokenStream,
}

impl Constants<'_> {
    /// An expression for the value. What depends on a type parameter cannot be an item, and is
    /// checked where the type is used.
    pub fn declare(
        &mut self,
        name: &str,
        cfgs: &[&Attribute],
        ty: TokenStream,
        value: TokenStream,
    ) -> TokenStream {
        let name = format_ident!("__TOOLCAST_{name}");
        let item = quote!(#(#cfgs)* const #name: #ty = #value;);
        let Some(item) = self.owner.map_or(Some(item.clone()), |owner| owner.outside(item)) else {
            return quote!((const { let value: #ty = #value; value }));
        };
        self.items.extend(item);
        name.into_token_stream()
    }

    pub fn is_generic(&self, tokens: &TokenStream) -> bool {
        self.owner.is_some_and(|owner| owner.outside(tokens.clone()).is_none())
    }
}
