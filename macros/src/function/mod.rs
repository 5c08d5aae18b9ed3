//! `#[mcp_tool]`, `#[mcp_prompt]` and `#[mcp_resource]`: parse → check → emit.

mod adapter;
mod emit;
mod options;
mod parameter;
mod template;

use darling::Error;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{FnArg, ItemFn, ReturnType};

use self::options::Options;
use self::parameter::Parameter;
use crate::docs;
use crate::role::Role;
use crate::tokens::{error, mentions, prelude};

/// A declaration that is free of the mistakes which syntax alone can show.
struct Function<'a> {
    role: Role,
    item: &'a ItemFn,
    options: Options,
    /// The doc comment, where the options give no description.
    doc: String,
    parameters: Vec<Parameter>,
    /// The variables of a resource's URI.
    variables: Vec<String>,
}

pub fn expand(role: Role, options: TokenStream, tokens: TokenStream) -> TokenStream {
    let Ok(item) = syn::parse2::<ItemFn>(tokens.clone()) else {
        let message = format!("`#[mcp_{}]` goes on a function", role.noun());
        let error = syn::Error::new(Span::call_site(), message).into_compile_error();
        return quote!(#error #tokens);
    };
    let (errors, definition) = match Function::parse(role, options, &item) {
        Ok(function) => (None, function.emit()),
        Err(errors) => (Some(errors.write_errors()), quote!(__toolcast_api::Definition::BROKEN)),
    };
    // The function is emitted whatever went wrong, so that an editor can still make sense of it.
    let plain = without_helpers(item.clone());
    let marker = item.sig.receiver().is_none().then(|| marker(role, &item, &definition));
    quote!(#plain #errors #marker)
}

/// A type with the function's name, which `use` brings along and which leaves the function callable.
fn marker(role: Role, item: &ItemFn, definition: &TokenStream) -> TokenStream {
    let visibility = &item.vis;
    let name = &item.sig.ident;
    let prelude = prelude();
    let constant = role.constant(Span::call_site());
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code, unreachable_pub, missing_debug_implementations, missing_copy_implementations)]
        #visibility struct #name {}

        #[allow(deprecated, clippy::approx_constant)]
        const _: () = {
            #prelude
            impl #name {
                /// The definition that the registry lists.
                #visibility const #constant: &'static __toolcast_api::Definition<__toolcast::#role> = &{ #definition };
            }
        };
    }
}

/// Rust allows neither doc comments nor unknown attributes on parameters.
fn without_helpers(mut item: ItemFn) -> ItemFn {
    for input in &mut item.sig.inputs {
        if let FnArg::Typed(parameter) = input {
            parameter.attrs.retain(|attribute| {
                !attribute.path().is_ident("doc") && !attribute.path().is_ident("mcp")
            });
        }
    }
    item
}

impl<'a> Function<'a> {
    fn parse(role: Role, options: TokenStream, item: &'a ItemFn) -> darling::Result<Self> {
        let mut errors = Error::accumulator();
        errors.handle(check_signature(role, item));
        let typed =
            item.sig.inputs.iter().filter_map(|input| {
                if let FnArg::Typed(typed) = input { Some(typed) } else { None }
            });
        let parameters: Vec<_> =
            typed.map(|typed| errors.handle(Parameter::parse(role, typed))).collect();
        let options = errors.handle(Options::parse(role, options));
        let mut doc = None;
        let mut variables = None;
        if let Some(options) = &options {
            doc = options
                .description
                .is_none()
                .then(|| errors.handle(described(role, item)))
                .flatten();
        }
        let parameters: Option<Vec<_>> = parameters.into_iter().collect();
        if let (Some(uri), Some(parameters)) =
            (options.as_ref().and_then(|options| options.uri.as_ref()), &parameters)
        {
            variables = errors.handle(template::variables(uri, parameters));
        }
        errors.finish()?;
        let (options, parameters) = options.zip(parameters).expect("there were no errors");
        Ok(Self {
            role,
            item,
            options,
            doc: doc.unwrap_or_default(),
            parameters,
            variables: variables.unwrap_or_default(),
        })
    }
}

fn described(role: Role, item: &ItemFn) -> darling::Result<String> {
    let doc = docs::text(&item.attrs)?;
    if !doc.is_empty() {
        return Ok(doc);
    }
    let message = format!(
        "a {} needs a description; say in a doc comment what it does and when to use it",
        role.noun()
    );
    Err(error(&item.sig.ident, message))
}

fn check_signature(role: Role, item: &ItemFn) -> darling::Result<()> {
    let signature = &item.sig;
    let noun = role.noun();
    let has_impl = |tokens: &dyn ToTokens| {
        mentions(tokens.to_token_stream(), &[&Ident::new("impl", Span::call_site())])
    };
    if let Some(receiver) = signature.receiver() {
        return Err(error(
            &receiver.self_token,
            format!("a {noun} is a free function; take `State<YourType>` in the place of `self`"),
        ));
    }
    if let Some(generic) = signature
        .generics
        .params
        .iter()
        .find(|param| !matches!(param, syn::GenericParam::Lifetime(_)))
    {
        return Err(error(
            generic,
            format!("a {noun} has one schema, so it cannot be generic; name the type"),
        ));
    }
    if let Some(input) = signature.inputs.iter().find(|input| has_impl(input)) {
        return Err(error(
            input,
            format!("a {noun} has one schema, so it cannot be generic; name the type"),
        ));
    }
    match &signature.output {
        ReturnType::Type(_, output) if has_impl(output) => Err(error(
            output,
            "an `impl Trait` could hide a `Result`, and has no schema; name the type",
        )),
        _ => Ok(()),
    }
}
