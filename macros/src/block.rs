//! `#[mcp_tools]`: the lists of an `impl` block's marked methods.

use darling::ast::NestedMeta;
use darling::{Error, FromMeta};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, ImplItem, ImplItemFn, ItemImpl, Meta};

use crate::function::{Function, remove_helpers};
use crate::owner::Owner;
use crate::role::Role;
use crate::tokens::{error, prelude, runtime};

/// The names of the lists, for a further block of one type.
#[derive(Default, FromMeta)]
struct Names {
    tools: Option<Ident>,
    prompts: Option<Ident>,
    resources: Option<Ident>,
}

pub fn expand(options: TokenStream, tokens: TokenStream) -> TokenStream {
    let block = match syn::parse2::<ItemImpl>(tokens.clone()) {
        Ok(block) if block.trait_.is_none() => block,
        _ => {
            let message = "`#[mcp_tools]` goes on a type's own `impl` block";
            let error = syn::Error::new(Span::call_site(), message).into_compile_error();
            return quote!(#error #tokens);
        }
    };
    let mut errors = Error::accumulator();
    let options = NestedMeta::parse_meta_list(options).map_err(Error::from);
    let names =
        errors.handle(options.and_then(|items| Names::from_list(&items))).unwrap_or_default();
    let lists = [
        (Role::Tool, names.tools),
        (Role::Prompt, names.prompts),
        (Role::Resource, names.resources),
    ];
    let lists: TokenStream = lists
        .into_iter()
        .filter_map(|(role, name)| list(role, name, &block, &mut errors))
        .collect();
    if lists.is_empty() {
        errors.push(Error::custom(
            "no method here has `#[mcp_tool]`, `#[mcp_prompt]` or `#[mcp_resource]`",
        ));
    }
    let errors = errors.finish().err().map(Error::write_errors);
    let this = &block.self_ty;
    let cfgs = cfgs(&block.attrs);
    let (parameters, _, conditions) = block.generics.split_for_impl();
    let plain = without_marks(block.clone());
    let imports = uses_of_marks();
    quote! {
        #plain
        #errors
        #(#cfgs)*
        impl #parameters #this #conditions { #lists }
        #imports
    }
}

/// The function that lists the methods of a role, if there are any.
fn list(
    role: Role,
    name: Option<Ident>,
    block: &ItemImpl,
    errors: &mut darling::error::Accumulator,
) -> Option<TokenStream> {
    let owner = Owner(block);
    let methods = block
        .items
        .iter()
        .filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None });
    let marked: Vec<_> = methods.filter_map(|method| Some((method, mark(method, role)?))).collect();
    if marked.is_empty() {
        return None;
    }
    let mut names = Vec::new();
    let mut definitions = Vec::new();
    for (method, options) in marked {
        let parsed = Function::parse(role, options, &method.sig, &method.attrs, Some(owner));
        let Some(function) = errors.handle(parsed) else { continue };
        let cfgs = cfgs(&method.attrs);
        let (name, culprit) = function.name();
        if names.contains(&name) {
            let advice = "remove one, or give it another with `name = \"…\"`";
            errors.push(error(&culprit, format!("the name `{name}` is listed twice; {advice}")));
        }
        // Two that have conditions may never be there together.
        names.extend(cfgs.is_empty().then_some(name));
        let definition = function.emit();
        definitions.push(quote!(#(#cfgs)* const { &{ #definition } }));
    }
    let name =
        name.unwrap_or_else(|| format_ident!("{}s", role.noun(), span = block.self_ty.span()));
    let doc = format!("The {}s of this `impl` block, in order.", role.noun());
    let shared = owner
        .is_generic()
        .then(|| quote!(where Self: ::core::marker::Send + ::core::marker::Sync + 'static));
    let runtime = runtime();
    let prelude = prelude();
    let output = quote!(#runtime::Registry<#runtime::role::#role>);
    let body = quote! {
        #prelude
        let definitions: &[&__toolcast_api::Definition<__toolcast::#role>] = &[#(#definitions),*];
        ::core::iter::FromIterator::from_iter(definitions.iter().copied())
    };
    // At the user's tokens, so that rustc says if nothing uses the list.
    let function = quote_spanned!(name.span()=> pub fn #name() -> (#output) #shared { #body });
    Some(quote! {
        #[doc = #doc]
        #[must_use]
        #[allow(deprecated, unreachable_pub, unused_parens, clippy::approx_constant, clippy::too_many_lines)]
        #function
    })
}

fn is_mark(attribute: &Attribute, role: Role) -> bool {
    attribute
        .path()
        .segments
        .last()
        .is_some_and(|last| last.ident == format!("mcp_{}", role.noun()))
}

/// The options of a method that is marked for this role.
fn mark(method: &ImplItemFn, role: Role) -> Option<TokenStream> {
    let attribute = method.attrs.iter().find(|attribute| is_mark(attribute, role))?;
    Some(if let Meta::List(list) = &attribute.meta {
        list.tokens.clone()
    } else {
        TokenStream::new()
    })
}

fn cfgs(attributes: &[Attribute]) -> Vec<&Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).collect()
}

fn without_marks(mut block: ItemImpl) -> ItemImpl {
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let before = method.attrs.len();
        method.attrs.retain(|attribute| !Role::ALL.iter().any(|role| is_mark(attribute, *role)));
        if method.attrs.len() < before {
            remove_helpers(&mut method.sig);
        }
    }
    block
}

/// The marks are never expanded, so rustc would call an import of one unused. This uses it if it
/// is there.
fn uses_of_marks() -> TokenStream {
    let runtime = runtime();
    quote! {
        #[allow(unused_imports, clippy::wildcard_imports)]
        const _: () = {
            mod marks {
                use super::*;
                use #runtime::__private::marks::*;
                use self::{mcp_prompt as _, mcp_resource as _, mcp_tool as _};
            }
        };
    }
}
