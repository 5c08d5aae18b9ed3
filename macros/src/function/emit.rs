//! The constant data of a function.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::Function;
use super::parameter::{Parameter, without_lifetimes};
use crate::role::Role;
use crate::tokens::{generated_at, local, option, schema, sound};

pub fn slot(index: usize) -> Ident {
    format_ident!("__TOOLCAST_SLOT_{index}")
}

fn field(index: usize) -> Ident {
    format_ident!("__TOOLCAST_FIELD_{index}")
}

impl Function<'_> {
    /// Items that end in `const __TOOLCAST_SPEC`. Each check is a const of its own, so that one
    /// mistake neither hides nor causes another.
    pub fn emit(&self) -> TokenStream {
        let (options, ident) = (&self.options, &self.item.sig.ident);
        let fields = self
            .parameters
            .iter()
            .enumerate()
            .map(|(index, parameter)| self.parameter(index, parameter));
        let (input, schema) = (self.input(), schema(&quote!(__TOOLCAST_INPUT), ident));
        let name =
            options.name.as_ref().map_or_else(|| ident.unraw().to_string(), syn::LitStr::value);
        let title = options.title.as_ref().map_or_else(|| title_of(&name), syn::LitStr::value);
        let name = sound(
            &options.name.as_ref().map_or(ident.to_token_stream(), ToTokens::to_token_stream),
            quote!(__toolcast::name(#name)),
        );
        let description = match (&options.description, &self.doc) {
            (Some(given), _) => sound(given, quote!(__toolcast::description(#given))),
            (None, doc) => sound(ident, quote!(__toolcast::description(#doc))),
        };
        let role = match (self.role, &options.uri, option(options.mime_type.as_ref())) {
            (Role::Tool, ..) => quote!(Tool),
            (Role::Prompt, ..) => quote!(Prompt),
            (Role::Resource, uri, mime_type) => {
                quote!(Resource { uri: #uri, mime_type: #mime_type })
            }
        };
        let read_only = options.read_only.is_some() || self.role != Role::Tool;
        let hints = [
            &options.additive,
            &options.idempotent,
            &options.closed_world,
            &options.untrusted_content,
            &options.consequential,
        ]
        .map(Option::is_some);
        let (access, rate_limit) = (self.access(), self.rate_limit());
        let (budget, cache) = (
            option(options.budget.as_ref()),
            option(options.cache.as_ref().map(|cache| &cache.value)),
        );
        let needs = self.for_each_parameter(|index, _| {
            let slot = slot(index);
            quote!(#slot.need,)
        });
        let (start, summary, completers) =
            (self.start(), option(self.summary()), self.completers());
        let (output_schema, blocking) = (self.output_schema(), self.item.sig.asyncness.is_none());
        quote! {
            #(#fields)*
            #input
            #schema
            const __TOOLCAST_NAME: &str = #name;
            const __TOOLCAST_DESCRIPTION: &str = #description;
            const __TOOLCAST_SPEC: __toolcast::Spec = __toolcast::Spec {
                role: __toolcast::Role::#role,
                name: __TOOLCAST_NAME,
                title: #title,
                description: __TOOLCAST_DESCRIPTION,
                hints: __toolcast_api::Hints::stated([#read_only, #(#hints),*]),
                access: #access,
                input: __TOOLCAST_INPUT,
                input_schema: __TOOLCAST_SCHEMA,
                output_schema: #output_schema,
                needs: &[#needs],
                budget: #budget,
                cache_seconds: #cache,
                rate_limit: #rate_limit,
                completers: &[#completers],
                blocking: #blocking,
                start: #start,
                summary: #summary,
            };
        }
    }

    /// Tokens for each parameter, under that parameter's `#[cfg]`.
    pub fn for_each_parameter(
        &self,
        tokens: impl Fn(usize, &Parameter) -> TokenStream,
    ) -> TokenStream {
        let each = self.parameters.iter().enumerate().map(|(index, parameter)| {
            let (cfgs, tokens) = (parameter.cfgs(), tokens(index, parameter));
            if tokens.is_empty() { tokens } else { quote!(#(#cfgs)* #tokens) }
        });
        each.collect()
    }

    fn parameter(&self, index: usize, parameter: &Parameter) -> TokenStream {
        let Parameter { syntax, key, doc, rules, .. } = parameter;
        let (slot, field, cfgs, owned) =
            (slot(index), field(index), parameter.cfgs(), without_lifetimes(&parameter.owned));
        let constructor = if rules.schemars.is_some() { "bridged" } else { "of" };
        let at_type = syntax.ty.span();
        let constructor = Ident::new(constructor, at_type);
        let made = quote_spanned!(at_type=> __toolcast::Slot::<#owned>::#constructor());
        let shape = rules.narrow(
            &sound(&syntax.ty, quote!(#slot.shape.fit())),
            &quote!(__toolcast::read::<#owned>),
        );
        let aliases = rules.alias.iter().map(|alias| &alias.value);
        let mut built = match &rules.flatten {
            Some(flatten) => sound(flatten, quote!(__toolcast::Field::flattened(#shape))),
            None => sound(
                &key_tokens(parameter),
                quote!(__toolcast::Field::new(#key, &[#(#aliases),*], #shape.doc(#doc))),
            ),
        };
        built = rules.finish(built);
        if self.options.consequential.is_some() && self.options.summary.is_none() {
            built = sound(&syntax.ty, quote!(__toolcast::readable(#built)));
        }
        if self.role == Role::Resource {
            let in_template = self.variables.contains(key);
            built = sound(&syntax.pat, quote!(__toolcast::templated(#built, #in_template)));
        }
        quote! {
            #(#cfgs)* const #slot: __toolcast::Slot<#owned> = #made;
            #(#cfgs)* const #field: &__toolcast::Field = &#built;
        }
    }

    fn input(&self) -> TokenStream {
        let keys = local("keys");
        let token =
            self.options.consequential.as_ref().map(|_| quote!(__toolcast::CONFIRMATION_TOKEN));
        let reserved =
            token.iter().map(|token| quote!(#keys = __toolcast::sound(#keys.with(#token));));
        let checks = self.for_each_parameter(|index, parameter| {
            let field = field(index);
            let checked = sound(&key_tokens(parameter), quote!(#keys.with_parameter(#field)));
            quote!({ #keys = #checked; })
        });
        let fields = self.for_each_parameter(|index, _| {
            let field = field(index);
            quote!(#field,)
        });
        quote! {
            #[allow(unused)]
            const __TOOLCAST_INPUT: &__toolcast::Shape = &{
                let mut #keys = __toolcast::Keys::NONE;
                #(#reserved)*
                #checks
                __toolcast::Shape::object(&[#fields #token])
            };
        }
    }

    fn access(&self) -> TokenStream {
        let options = &self.options;
        let (remote, in_page, signed_in) = (
            options.in_page_only.is_none(),
            options.remote_only.is_none(),
            options.signed_in.is_some(),
        );
        let (scopes, guard) = (
            options.scopes.iter().flat_map(|scopes| &scopes.value),
            option(options.guard.as_ref()),
        );
        quote!(__toolcast::Access { remote: #remote, in_page: #in_page, signed_in: #signed_in, scopes: &[#(#scopes),*], guard: #guard })
    }

    fn rate_limit(&self) -> TokenStream {
        option(self.options.rate_limit.as_ref().map(|limit| {
            let (calls, seconds) = (&limit.value.calls, &limit.value.seconds);
            quote_spanned!(generated_at(limit.span())=> __toolcast_api::RateLimit::new(#calls, __toolcast::Duration::from_secs(#seconds)))
        }))
    }
}

/// The tokens that give a parameter its key.
fn key_tokens(parameter: &Parameter) -> TokenStream {
    parameter
        .rules
        .rename
        .as_ref()
        .map_or_else(|| parameter.syntax.pat.to_token_stream(), ToTokens::to_token_stream)
}

/// "Search products" for `search_products`.
fn title_of(name: &str) -> String {
    let words =
        name.split(['_', '-']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let mut letters = words.chars();
    letters
        .next()
        .map_or_else(|| name.into(), |first| first.to_uppercase().chain(letters).collect())
}
