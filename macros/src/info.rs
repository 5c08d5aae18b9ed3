//! `server_info!`.

use darling::FromMeta;
use darling::ast::NestedMeta;
use proc_macro2::TokenStream;
use quote::quote;

use crate::rules::Verbatim;
use crate::tokens::{assert_valid, option, prelude, runtime};

#[derive(FromMeta)]
struct Info {
    name: Verbatim,
    description: Verbatim,
    version: Option<Verbatim>,
    title: Option<Verbatim>,
    instructions: Option<Verbatim>,
    website_url: Option<Verbatim>,
}

pub fn expand(options: TokenStream) -> TokenStream {
    let info = NestedMeta::parse_meta_list(options)
        .map_err(darling::Error::from)
        .and_then(|items| Info::from_list(&items));
    let Info { name, description, version, title, instructions, website_url } = match info {
        Ok(info) => info,
        Err(errors) => {
            let errors = errors.write_errors();
            let runtime = runtime();
            return quote!({ #errors #runtime::ServerInfo::new("", "", "") });
        }
    };
    let version =
        version.unwrap_or_else(|| Verbatim(syn::parse_quote!(::core::env!("CARGO_PKG_VERSION"))));
    // Each is a const item of its own, so that `cargo check` reports every mistake.
    let checked = |rule: TokenStream, value: Verbatim| {
        let checked = assert_valid(&value, quote!(__toolcast::info::#rule(#value)));
        quote!({ const __TOOLCAST_CHECKED: &str = #checked; __TOOLCAST_CHECKED })
    };
    let [name, version, description] =
        [(quote!(name), name), (quote!(version), version), (quote!(description), description)]
            .map(|(rule, value)| checked(rule, value));
    let [title, instructions, website_url] = [
        (quote!(title), title),
        (quote!(instructions), instructions),
        (quote!(website_url), website_url),
    ]
    .map(|(rule, value)| option(value.map(|value| checked(rule, value))));
    let prelude = prelude();
    quote!({
        #prelude
        __toolcast_api::ServerInfo {
            name: #name,
            version: #version,
            description: #description,
            title: #title,
            instructions: #instructions,
            website_url: #website_url,
        }
    })
}
