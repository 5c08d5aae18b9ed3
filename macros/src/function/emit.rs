//! The constant data of a function.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::Function;
use super::parameter::{Parameter, without_lifetimes};
use crate::role::Role;
use crate::tokens::{assert_valid, generated_at, local, option, schema};

pub fn slot(index: usize) -> Ident {
    format_ident!("__TOOLCAST_SLOT_{index}")
}

fn field(index: usize) -> Ident {
    format_ident!("__TOOLCAST_FIELD_{index}")
}

impl Function<'_> {
    /// Items, and then the `Definition`. Each check is a const of its own, so that one
    /// mistake neither hides nor causes another.
    pub fn emit(&self) -> TokenStream {
        let options = &self.options;
        let ident = &self.item.sig.ident;
        let fields = self
            .parameters
            .iter()
            .enumerate()
            .map(|(index, parameter)| self.parameter(index, parameter));
        let input = self.input();
        let schema = schema(&quote!(__TOOLCAST_INPUT), ident);
        let name =
            options.name.as_ref().map_or_else(|| ident.unraw().to_string(), syn::LitStr::value);
        let title = options.title.as_ref().map_or_else(|| title_of(&name), syn::LitStr::value);
        let name = assert_valid(
            &options.name.as_ref().map_or(ident.to_token_stream(), ToTokens::to_token_stream),
            quote!(__toolcast::name(#name)),
        );
        let description = match (&options.description, &self.doc) {
            (Some(given), _) => assert_valid(given, quote!(__toolcast::description(#given))),
            (None, doc) => assert_valid(ident, quote!(__toolcast::description(#doc))),
        };
        let uri = options.uri.as_ref().map(syn::LitStr::value).unwrap_or_default();
        let mime_type =
            option(options.mime_type.as_ref().map(|text| quote!(__toolcast::Borrowed(#text))));
        let hints = self.hints();
        let access = self.access();
        let rate_limit = self.rate_limit();
        let budget = option(options.budget.as_ref());
        let cache = option(options.cache.as_ref().map(|cache| &cache.value));
        let needs = self.for_each_parameter(|index, _| {
            let slot = slot(index);
            quote!(#slot.need,)
        });
        let start = self.start();
        let summary = option(self.summary());
        let completers = self.completers();
        let output_schema = self.output_schema();
        let blocking = self.item.sig.asyncness.is_none();
        quote! {
            #(#fields)*
            #input
            #schema
            const __TOOLCAST_NAME: &str = #name;
            const __TOOLCAST_DESCRIPTION: &str = #description;
            __toolcast_api::Definition {
                spec: __toolcast::Spec {
                    name: __toolcast::Borrowed(__TOOLCAST_NAME),
                    title: __toolcast::Borrowed(#title),
                    description: __toolcast::Borrowed(__TOOLCAST_DESCRIPTION),
                    uri: __toolcast::Borrowed(#uri),
                    mime_type: #mime_type,
                    hints: #hints,
                    access: #access,
                    input: __TOOLCAST_INPUT,
                    input_schema: __TOOLCAST_SCHEMA,
                    supplied: __toolcast::Vec::new(),
                    output_schema: #output_schema,
                    needs: &[#needs],
                    budget: #budget,
                    cache_seconds: #cache,
                    rate_limit: #rate_limit,
                    completers: &[#completers],
                    blocking: #blocking,
                    summary: #summary,
                },
                handler: #start,
            }
        }
    }

    fn hints(&self) -> TokenStream {
        let options = &self.options;
        let read_only = options.read_only.is_some() || self.role != Role::Tool;
        let additive = options.additive.is_some();
        let idempotent = options.idempotent.is_some();
        let closed_world = options.closed_world.is_some();
        let untrusted_content = options.untrusted_content.is_some();
        let consequential = options.consequential.is_some();
        quote!(__toolcast::Stated {
            read_only: #read_only,
            additive: #additive,
            idempotent: #idempotent,
            closed_world: #closed_world,
            untrusted_content: #untrusted_content,
            consequential: #consequential,
        }.hints())
    }

    /// Tokens for each parameter, under that parameter's `#[cfg]`.
    pub fn for_each_parameter(
        &self,
        tokens: impl Fn(usize, &Parameter) -> TokenStream,
    ) -> TokenStream {
        let each = self.parameters.iter().enumerate().map(|(index, parameter)| {
            let cfgs = parameter.cfgs();
            let tokens = tokens(index, parameter);
            if tokens.is_empty() { tokens } else { quote!(#(#cfgs)* #tokens) }
        });
        each.collect()
    }

    fn parameter(&self, index: usize, parameter: &Parameter) -> TokenStream {
        let Parameter { syntax, key, doc, rules, .. } = parameter;
        let slot = slot(index);
        let field = field(index);
        let cfgs = parameter.cfgs();
        let owned = without_lifetimes(&parameter.owned);
        let constructor = if rules.schemars.is_some() { "bridged" } else { "of" };
        let at_type = syntax.ty.span();
        let constructor = Ident::new(constructor, at_type);
        let made = quote_spanned!(at_type=> __toolcast::Slot::<#owned>::#constructor());
        let shape = rules.narrow(
            &assert_valid(&syntax.ty, quote!(#slot.shape.fit())),
            &quote!(__toolcast::read::<#owned>),
        );
        let aliases = rules.alias.iter().map(|alias| &alias.value);
        let mut built = match &rules.flatten {
            Some(flatten) => assert_valid(flatten, quote!(__toolcast::Field::flattened(#shape))),
            None => assert_valid(
                &key_tokens(parameter),
                quote!(__toolcast::Field::new(#key, &[#(#aliases),*], #shape.doc(#doc))),
            ),
        };
        built = rules.finish(built);
        if self.options.consequential.is_some() && self.options.summary.is_none() {
            built = assert_valid(&syntax.ty, quote!(__toolcast::summarisable(#built)));
        }
        if self.role == Role::Resource {
            let in_template = self.variables.contains(key);
            built = assert_valid(
                &syntax.pat,
                quote!(__toolcast::fillable_by_uri(#built, #in_template)),
            );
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
            token.iter().map(|token| quote!(#keys = __toolcast::assert_valid(#keys.with(#token));));
        let checks = self.for_each_parameter(|index, parameter| {
            let field = field(index);
            let checked =
                assert_valid(&key_tokens(parameter), quote!(#keys.with_parameter(#field)));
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
        let remote = options.in_page_only.is_none();
        let in_page = options.remote_only.is_none();
        let signed_in = options.signed_in.is_some();
        let scopes = options.scopes.iter().flat_map(|scopes| &scopes.value);
        let guard = option(options.guard.as_ref());
        quote!(__toolcast::Access { remote: #remote, in_page: #in_page, signed_in: #signed_in, scopes: __toolcast::Borrowed(const { &[#(__toolcast::Borrowed(#scopes)),*] }), guard: #guard })
    }

    fn rate_limit(&self) -> TokenStream {
        option(self.options.rate_limit.as_ref().map(|limit| {
            let calls = &limit.value.calls;
let seconds = &limit.value.seconds;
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
