//! What every macro's output has in common: the path to the runtime, and spans.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};

/// The runtime crate, by whatever name the user's manifest gives it.
pub fn runtime() -> TokenStream {
    let name = match crate_name("toolcast") {
        Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
        _ => format_ident!("toolcast"),
    };
    quote!(::#name)
}

/// Brings the runtime's internals into a generated block as `__toolcast`.
pub fn prelude() -> TokenStream {
    let runtime = runtime();
    quote! {
        #[allow(unused_imports)]
        use #runtime::{self as __toolcast_api, __private as __toolcast};
    }
}

/// A span that points at the user's tokens, but that lints know to be generated.
pub fn generated_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// The first and last span of some tokens. Stable Rust cannot join them.
fn ends(tokens: &impl ToTokens) -> (Span, Span) {
    let mut spans = tokens.to_token_stream().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    (generated_at(first), generated_at(spans.last().unwrap_or(first)))
}

/// Unwraps the result of a const check, so that a mistake underlines all of `culprit`.
pub fn assert_valid(culprit: &impl ToTokens, check: TokenStream) -> TokenStream {
    let (first, last) = ends(culprit);
    let mut arguments = Group::new(proc_macro2::Delimiter::Parenthesis, check);
    arguments.set_span(last);
    quote_spanned!(first=> __toolcast::assert_valid #arguments)
}

/// A name for a local variable that the user's code cannot see or shadow.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Whether any of these identifiers occurs in the tokens.
pub fn mentions(tokens: TokenStream, names: &[&Ident]) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => names.contains(&&ident),
        TokenTree::Group(group) => mentions(group.stream(), names),
        _ => false,
    })
}

pub fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(__toolcast::None), |value| quote!(__toolcast::Some(#value)))
}

/// The consts `__TOOLCAST_SCHEMA` and what it is rendered from, for the object shape `input`.
pub fn schema(input: &TokenStream, culprit: &Ident) -> TokenStream {
    let len = assert_valid(culprit, quote!(__toolcast::schema_len(#input)));
    quote! {
        #[allow(long_running_const_eval)]
        const __TOOLCAST_SCHEMA_LEN: usize = #len;
        #[allow(long_running_const_eval)]
        const __TOOLCAST_SCHEMA: &str =
            __toolcast::valid_prefix(&__toolcast::schema_bytes::<__TOOLCAST_SCHEMA_LEN>(#input));
    }
}

pub fn error(culprit: &impl ToTokens, message: impl std::fmt::Display) -> darling::Error {
    syn::Error::new_spanned(culprit, message).into()
}
