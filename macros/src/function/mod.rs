//! `#[mcp_tool]`, `#[mcp_prompt]` and `#[mcp_resource]`: parse → check → emit.

mod adapter;
mod constants;
mod emit;
mod helpers;
mod options;
mod parameter;
mod template;

use darling::Error;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Attribute, FnArg, ItemFn, ReturnType, Signature};

use self::options::Options;
use self::parameter::Parameter;
use crate::docs;
use crate::owner::Owner;
use crate::role::Role;
use crate::tokens::{error, mentions, prelude};

/// A declaration that is free of the mistakes which syntax alone can show.
pub struct Function<'a> {
    role: Role,
    signature: &'a Signature,
    owner: Option<Owner<'a>>,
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
    let (errors, definition) = match Function::parse(role, options, &item.sig, &item.attrs, None) {
        Ok(function) => (None, function.emit()),
        Err(errors) => (Some(errors.write_errors()), quote!(__toolcast_api::Definition::BROKEN)),
    };
    // The function is emitted whatever went wrong, so that an editor can still make sense of it.
    let mut plain = item.clone();
    remove_helpers(&mut plain.sig);
    let marker = item.sig.receiver().is_none().then(|| marker(role, &item, &definition));
    quote!(#plain #errors #marker)
}

/// A type with the function's name, which `use` brings along and which leaves the function callable.
fn marker(role: Role, item: &ItemFn, definition: &TokenStream) -> TokenStream {
    let visibility = &item.vis;
    let name = &item.sig.ident;
    let prelude = prelude();
    let constant = role.constant(name.span());
    let ty = quote!(__toolcast_api::Definition<__toolcast::#role>);
    let value = quote!(&{ #definition });
    // At the user's tokens, so that rustc says if no list has it.
    let constant =
        quote_spanned!(name.span()=> #visibility const #constant: &'static (#ty) = #value;);
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, unreachable_pub, missing_debug_implementations, missing_copy_implementations)]
        #visibility struct #name {}

        #[allow(deprecated, clippy::approx_constant)]
        const _: () = {
            #prelude
            impl #name {
                /// The definition that the registry lists.
                #[allow(unreachable_pub, unused_parens, clippy::redundant_pub_crate)]
                #constant
            }
        };
    }
}

/// Rust allows neither doc comments nor unknown attributes on parameters.
pub fn remove_helpers(signature: &mut Signature) {
    for input in &mut signature.inputs {
        if let FnArg::Typed(parameter) = input {
            parameter.attrs.retain(|attribute| {
                !attribute.path().is_ident("doc") && !attribute.path().is_ident("mcp")
            });
        }
    }
}

impl<'a> Function<'a> {
    pub fn parse(
        role: Role,
        options: TokenStream,
        signature: &'a Signature,
        attributes: &[Attribute],
        owner: Option<Owner<'a>>,
    ) -> darling::Result<Self> {
        let mut errors = Error::accumulator();
        errors.handle(check_signature(role, signature, owner.is_some()));
        let typed = signature
            .inputs
            .iter()
            .filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None });
        let parameters: Vec<_> =
            typed.map(|typed| errors.handle(Parameter::parse(role, typed))).collect();
        let options = errors.handle(Options::parse(role, options));
        let mut doc = None;
        let mut variables = None;
        if let Some(options) = &options {
            doc = options
                .description
                .is_none()
                .then(|| errors.handle(described(role, signature, attributes)))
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
        let function = Self {
            role,
            signature,
            owner,
            options,
            doc: doc.unwrap_or_default(),
            parameters,
            variables: variables.unwrap_or_default(),
        };
        function.check_summary()?;
        Ok(function)
    }

    /// The name that callers use, and the tokens that give it.
    pub fn name(&self) -> (String, TokenStream) {
        match &self.options.name {
            Some(name) => (name.value(), name.to_token_stream()),
            None => {
                (self.signature.ident.unraw().to_string(), self.signature.ident.to_token_stream())
            }
        }
    }

    /// Tokens for each parameter, under that parameter's `#[cfg]`.
    fn for_each_parameter(&self, tokens: impl Fn(usize, &Parameter) -> TokenStream) -> TokenStream {
        let each = self.parameters.iter().enumerate().map(|(index, parameter)| {
            let cfgs = parameter.cfgs();
            let tokens = tokens(index, parameter);
            if tokens.is_empty() { tokens } else { quote!(#(#cfgs)* #tokens) }
        });
        each.collect()
    }

    fn check_summary(&self) -> darling::Result<()> {
        let mut named = self
            .options
            .summary
            .iter()
            .filter_map(|summary| summary.value.parameters.as_ref())
            .flatten();
        let unknown = named.find(|name| match self.position_of(name) {
            Some(_) => false,
            None => *name != "self" || self.signature.receiver().is_none(),
        });
        unknown.map_or(Ok(()), |name| {
            Err(error(name, format!("`{name}` is not a parameter of this tool")))
        })
    }

    fn position_of(&self, name: &Ident) -> Option<usize> {
        // An underscore only says that one of the two functions ignores it.
        let bare = |name: &Ident| name.unraw().to_string().trim_start_matches('_').to_owned();
        self.parameters
            .iter()
            .position(|parameter| parameter.name().is_some_and(|own| bare(own) == bare(name)))
    }
}

fn described(
    role: Role,
    signature: &Signature,
    attributes: &[Attribute],
) -> darling::Result<String> {
    let doc = docs::text(attributes)?;
    if !doc.is_empty() {
        return Ok(doc);
    }
    let message = format!(
        "a {} needs a description; say in a doc comment what it does and when to use it",
        role.noun()
    );
    Err(error(&signature.ident, message))
}

fn check_signature(role: Role, signature: &Signature, is_method: bool) -> darling::Result<()> {
    let noun = role.noun();
    let has_impl = |tokens: &dyn ToTokens| {
        mentions(tokens.to_token_stream(), &[&Ident::new("impl", Span::call_site())])
    };
    if let Some(receiver) = signature.receiver() {
        let spelling = receiver.to_token_stream().to_string();
        if !is_method {
            return Err(error(
                &receiver.self_token,
                format!("for a method to be a {noun}, put `#[mcp_tools]` on its `impl` block"),
            ));
        } else if !spelling.starts_with('&') || spelling.contains("mut ") {
            return Err(error(
                receiver,
                "calls run side by side, so take `&self`, and put what changes into a `Mutex`",
            ));
        }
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
