//! `#[derive(ToolInput)]`: a type's shape, read from the same attributes that serde reads.

mod defaults;
mod enums;
mod fields;

use darling::Error;
use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use serde_derive_internals::ast::{Container, Data, Style};
use serde_derive_internals::attr::{Identifier, TagType};
use serde_derive_internals::{Ctxt, Derive};
use syn::ext::IdentExt;
use syn::{DeriveInput, GenericParam, WherePredicate, parse_quote};

use crate::rules::Rules;
use crate::tokens::{assert_valid, error, mentions, prelude, schema};

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut input = input.clone();
    serde_derive_internals::replace_receiver(&mut input);
    let context = Ctxt::new();
    let container =
        Container::from_ast(&context, &input, Derive::Deserialize, &format_ident!("__private"));
    // serde's own derive reports what is wrong with its attributes.
    let container = context.check().ok().and(container);
    let mut builder = Builder {
        input: &input,
        errors: Error::accumulator(),
        items: Vec::new(),
        sent_types: Vec::new(),
        conditions: Vec::new(),
        is_form: false,
        denies_unknown: container.as_ref().is_some_and(|it| it.attrs.deny_unknown_fields()),
        is_packed: container.as_ref().is_some_and(|container| container.attrs.is_packed()),
    };
    let shape = container.as_ref().map(|container| builder.container(container));
    let as_sent = container.and_then(|container| builder.self_as_sent(&container));
    builder.finish(shape, as_sent)
}

/// Collects the const items that a type's shape is made of, and the mistakes in its declaration.
struct Builder<'a> {
    input: &'a DeriveInput,
    errors: darling::error::Accumulator,
    items: Vec<TokenStream>,
    sent_types: Vec<TokenStream>,
    /// What a generic type's defaults need of its parameters.
    conditions: Vec<WherePredicate>,
    is_form: bool,
    denies_unknown: bool,
    /// Its fields cannot be borrowed.
    is_packed: bool,
}

/// Stands in for a part that has an error, so that the error does not spread.
fn placeholder() -> TokenStream {
    quote!(__toolcast::Shape::object(&[]))
}

/// The first `#[mcp]` on a field.
fn inner_rules<'a>(container: &'a Container<'_>) -> Option<&'a syn::Meta> {
    let attributes = container.data.all_fields().flat_map(|field| &field.original.attrs);
    attributes.map(|attribute| &attribute.meta).find(|meta| meta.path().is_ident("mcp"))
}

impl Builder<'_> {
    fn container(&mut self, container: &Container<'_>) -> TokenStream {
        let attributes = &self.input.attrs;
        let attrs = &container.attrs;
        let converted = attrs.type_try_from().or(attrs.type_from());
        let wraps = converted.is_some()
            || attrs.transparent()
            || matches!(container.data, Data::Struct(Style::Newtype, _));
        let rules = match &container.data {
            _ if wraps => Rules::of_value(attributes, "a newtype", &["check", "description"]),
            Data::Struct(..) => {
                Rules::parse(attributes, "a struct", &["check", "description", "form"])
            }
            Data::Enum(_) => Rules::parse(attributes, "an enum", &["check", "description"]),
        };
        let rules = self.errors.handle(rules).unwrap_or_default();
        let doc = self.errors.handle(rules.doc(attributes)).unwrap_or_default();
        self.is_form = rules.form.is_some();
        self.refuse_unsupported(container, &rules);
        let this = self.this();
        let base = match (converted, &container.data) {
            (Some(source), _) => {
                let shape = self.type_shape(source, None);
                quote!(#shape.converted())
            }
            (None, Data::Enum(variants)) => self.enumeration(container, variants),
            (None, Data::Struct(_, fields)) if attrs.transparent() => fields
                .iter()
                .find(|field| field.attrs.transparent())
                .map_or_else(placeholder, |field| self.inner(field)),
            (None, Data::Struct(Style::Struct, fields)) => {
                self.object(fields, attrs.default(), None)
            }
            (None, Data::Struct(style, fields)) => self.payload(*style, fields, &self.input.ident),
        };
        let base = match attrs.type_try_from() {
            Some(source) => assert_valid(source, quote!(#base.check(__toolcast::reads::<#this>))),
            None => base,
        };
        let shape = rules.narrow(&base, &quote!(__toolcast::read::<#this>));
        let id = self.id();
        self.hoisted(
            assert_valid(&self.input.ident, quote!(#shape.doc(#doc).grounded(#id))),
            &quote!(__toolcast::Shape),
        )
    }

    fn refuse_unsupported(&mut self, container: &Container<'_>, rules: &Rules) {
        let attrs = &container.attrs;
        let name = &self.input.ident;
        let problem = if let Some(lifetime) = self.input.generics.lifetimes().next() {
            error(lifetime, "an input owns its data; use `String` in the place of `&str`")
        } else if attrs.remote().is_some() || !matches!(attrs.identifier(), Identifier::No) {
            error(
                name,
                "this type stands in for another to serde; derive `ToolInput` on a newtype instead",
            )
        } else if matches!(
            (&container.data, attrs.tag()),
            (Data::Struct(..), TagType::Internal { .. })
        ) {
            error(name, "serde does not check the `tag` of a struct; use an enum, or a field")
        } else if let Some(flattened) = container
            .data
            .all_fields()
            .find(|field| field.attrs.flatten() && attrs.deny_unknown_fields())
        {
            error(
                flattened.ty,
                "serde does not support `deny_unknown_fields` with `flatten`; remove it, since unknown keys are refused anyway",
            )
        } else if let Some(unread) =
            inner_rules(container).filter(|_| attrs.type_try_from().or(attrs.type_from()).is_some())
        {
            error(
                unread,
                "what is sent is the type that this one is converted from; put the rules on this type itself",
            )
        } else if let Some(form) =
            rules.form.as_ref().filter(|_| !self.input.generics.params.is_empty())
        {
            error(form, "a form has one schema, so it cannot be generic")
        } else {
            return;
        };
        self.errors.push(problem);
    }

    /// What a link to this type calls it.
    fn id(&self) -> TokenStream {
        let name = self.input.ident.unraw().to_string();
        quote!(::core::concat!(::core::module_path!(), "::", #name))
    }

    /// The type, with its generic arguments.
    fn this(&self) -> TokenStream {
        let (name, (_, arguments, _)) = (&self.input.ident, self.input.generics.split_for_impl());
        quote!(#name #arguments)
    }

    /// Makes `value` a const item, which `cargo check` evaluates by itself. What depends on a type
    /// parameter cannot be one, and is checked where a tool uses the type.
    fn hoisted(&mut self, value: TokenStream, ty: &TokenStream) -> TokenStream {
        let value = self.without_self(value);
        if self.is_generic(&value) {
            return quote!(const { #value });
        }
        let name = format_ident!("__TOOLCAST_PART_{}", self.items.len());
        self.items.push(quote!(const #name: #ty = #value;));
        name.into_token_stream()
    }

    /// Whether the tokens depend on a parameter of the type.
    fn is_generic(&self, tokens: &TokenStream) -> bool {
        let generics = &self.input.generics;
        let types = generics.type_params().map(|parameter| &parameter.ident);
        let consts = generics.const_params().map(|parameter| &parameter.ident);
        mentions(tokens.clone(), &types.chain(consts).collect::<Vec<&Ident>>())
    }

    /// A const item is outside the impl, so a rule's `Self::MOST` must name the type.
    fn without_self(&self, tokens: TokenStream) -> TokenStream {
        let (name, (_, arguments, _)) = (&self.input.ident, self.input.generics.split_for_impl());
        let arguments = arguments.as_turbofish();
        let replaced = tokens.into_iter().map(|token| match token {
            TokenTree::Ident(ident) if ident == "Self" => quote!(#name #arguments),
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), self.without_self(group.stream()));
                inner.set_span(group.span());
                inner.into_token_stream()
            }
            other => other.into(),
        });
        replaced.collect()
    }

    fn finish(self, shape: Option<TokenStream>, as_sent: Option<TokenStream>) -> TokenStream {
        let name = &self.input.ident;
        let this = self.this();
        let id = self.id();
        let prelude = prelude();
        let mut generics = self.input.generics.clone();
        let generic = !generics.params.is_empty();
        let errors = self.errors.finish().err().map(Error::write_errors);
        let as_sent = as_sent
            .filter(|_| errors.is_none())
            .map(|body| quote!(fn as_sent(&self) -> __toolcast::Value { #body }));
        let (items, shape) = match shape {
            Some(shape) if errors.is_none() => (self.items, shape),
            _ => (Vec::new(), placeholder()),
        };
        for parameter in &mut generics.params {
            if let GenericParam::Type(parameter) = parameter {
                // One that only marks the type, in a skipped `PhantomData`, need not be an input.
                if self.sent_types.iter().any(|ty| mentions(ty.clone(), &[&parameter.ident])) {
                    parameter.bounds.push(parse_quote!(__toolcast_api::ToolInput));
                    parameter.bounds.push(parse_quote!(__toolcast::DeserializeOwned));
                }
                parameter.bounds.push(parse_quote!('static));
            }
        }
        if generic {
            let conditions = &mut generics.make_where_clause().predicates;
            conditions.push(parse_quote!(#this: __toolcast::DeserializeOwned));
            conditions.extend(self.conditions);
        }
        let (parameters, _, conditions) = generics.split_for_impl();
        let label = syn::LitStr::new(&name.unraw().to_string(), Span::call_site());
        let form = self.is_form.then(|| {
            let schema = schema(&quote!(&<#name as __toolcast_api::ToolInput>::SHAPE), name);
            (!generic).then(|| quote!(#schema impl __toolcast_api::Form for #name { const SCHEMA: &'static str = __TOOLCAST_SCHEMA; }))
        });
        quote! {
            #errors
            #[allow(deprecated, clippy::approx_constant)]
            const _: () = {
                #prelude
                #[allow(unused_imports)]
                use __toolcast::NotAnOption as _;
                #(#items)*
                #[automatically_derived]
                impl #parameters __toolcast::Derived for #this #conditions {
                    const ID: &'static str = #id;
                }
                #[automatically_derived]
                impl #parameters __toolcast_api::ToolInput for #this #conditions {
                    const SHAPE: __toolcast::Shape = __toolcast::Shape::named(&const {
                        __toolcast::Named { id: <Self as __toolcast::Derived>::ID, name: #label, generic: #generic, shape: #shape }
                    });
                    #as_sent
                }
                #form
            };
        }
    }
}
