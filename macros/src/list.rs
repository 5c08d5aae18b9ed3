//! `tools!`, `prompts!` and `resources!`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{ExprPath, Token};

use crate::role::Role;
use crate::tokens::{assert_valid, generated_at, prelude};

pub fn expand(role: Role, paths: TokenStream) -> TokenStream {
    let entries = match Punctuated::<ExprPath, Token![,]>::parse_terminated.parse2(paths) {
        Ok(entries) => entries,
        Err(error) => return error.into_compile_error(),
    };
    let definitions = entries.iter().map(|ExprPath { attrs, path, .. }| {
        let constant = role.constant(generated_at(path.span()));
        quote_spanned!(generated_at(path.span())=> #(#attrs)* <#path>::#constant)
    });
    // `#[cfg]` can remove an entry, so its position is counted as the checks run.
    let position = crate::tokens::local("position");
    let checks = entries.iter().map(|ExprPath { attrs, path, .. }| {
        let check =
            assert_valid(path, quote!(__toolcast::listed_once(__TOOLCAST_LIST, &mut #position)));
        quote!(#(#attrs)* #check;)
    });
    let prelude = prelude();
    quote!({
        #prelude
        const __TOOLCAST_LIST: &[&__toolcast_api::Definition<__toolcast::#role>] = &[#(#definitions),*];
        #[allow(long_running_const_eval, unused)]
        const _: () = { let mut #position = 0_usize; #(#checks)* };
        <__toolcast_api::Registry<__toolcast::#role> as ::core::iter::FromIterator<_>>::from_iter(__TOOLCAST_LIST.iter().copied())
    })
}
