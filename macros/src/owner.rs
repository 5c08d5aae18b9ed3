//! The `impl` block that a method is in.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{ImplItem, ItemImpl, Path, Signature, Type};

use crate::tokens::mentions;

#[derive(Clone, Copy)]
pub struct Owner<'a>(pub &'a ItemImpl);

impl<'a> Owner<'a> {
    pub fn is_generic(self) -> bool {
        !self.0.generics.params.is_empty()
    }

    /// The signature of the block's own function that a path such as `Self::name` leads to.
    pub fn method(self, path: &Path) -> Option<&'a Signature> {
        let [this, name] = Vec::from_iter(&path.segments)[..] else { return None };
        let is_own = this.ident == "Self"
            || matches!(&*self.0.self_ty, Type::Path(own) if own.path.is_ident(&this.ident));
        self.0.items.iter().find_map(|item| match item {
            ImplItem::Fn(method) if is_own && method.sig.ident == name.ident => Some(&method.sig),
            _ => None,
        })
    }

    /// The tokens as an item outside the block can have them, unless they depend on its generics.
    pub fn outside(self, tokens: TokenStream) -> Option<TokenStream> {
        let generics = &self.0.generics;
        let types = generics.type_params().map(|parameter| &parameter.ident);
        let consts = generics.const_params().map(|parameter| &parameter.ident);
        let tokens = self.without_self(tokens);
        (!mentions(tokens.clone(), &types.chain(consts).collect::<Vec<&Ident>>())).then_some(tokens)
    }

    fn without_self(self, tokens: TokenStream) -> TokenStream {
        let this = &self.0.self_ty;
        let mut replaced = TokenStream::new();
        let mut tokens = tokens.into_iter().peekable();
        while let Some(token) = tokens.next() {
            let begins_path =
                matches!(tokens.peek(), Some(TokenTree::Punct(next)) if next.as_char() == ':');
            replaced.extend(match token {
                TokenTree::Ident(ident) if ident == "Self" && begins_path => quote!(<#this>),
                TokenTree::Ident(ident) if ident == "Self" => quote!(#this),
                TokenTree::Group(group) => {
                    let mut inner =
                        Group::new(group.delimiter(), self.without_self(group.stream()));
                    inner.set_span(group.span());
                    inner.into_token_stream()
                }
                other => other.into(),
            });
        }
        replaced
    }
}
