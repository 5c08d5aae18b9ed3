//! The fields of a struct or a variant.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use serde_derive_internals::ast::{Field, Style};
use serde_derive_internals::attr::Default;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, PathArguments, Type, parse_quote};

use super::{Builder, placeholder};
use crate::rules::{Given, Rules, TypeName};
use crate::tokens::{assert_valid, error, generated_at, local};

impl Builder<'_> {
    /// An object of named fields, after the `tag` if there is one.
    pub fn object(
        &mut self,
        fields: &[Field<'_>],
        defaults: &Default,
        tag: Option<TokenStream>,
    ) -> TokenStream {
        let sent = fields.iter().filter(|field| !field.attrs.skip_deserializing());
        let built =
            sent.filter_map(|field| Some((self.field(field, defaults)?, key_tokens(field))));
        let built: Vec<_> = built.collect();
        let tag = tag.map(|tag| (tag, self.input.ident.to_token_stream()));
        let object = self.object_of(tag.into_iter().chain(built));
        if self.denies_unknown { quote!(#object.denying_unknown()) } else { object }
    }

    /// An object of built fields, each with the tokens to blame if its key collides.
    pub fn object_of(
        &mut self,
        fields: impl IntoIterator<Item = (TokenStream, TokenStream)>,
    ) -> TokenStream {
        let hoist = |(field, culprit)| (self.hoisted(field, &quote!(__toolcast::Field)), culprit);
        let fields: Vec<_> = fields.into_iter().map(hoist).collect();
        let keys = fields.iter().fold(quote!(__toolcast::Keys::NONE), |keys, (field, culprit)| {
            assert_valid(culprit, quote!(#keys.with(&#field)))
        });
        let fields = fields.iter().map(|(field, _)| field);
        self.hoisted(
            quote!({ let _ = #keys; __toolcast::Shape::object(&[#(&#fields),*]) }),
            &quote!(__toolcast::Shape),
        )
    }

    /// What a struct or variant without named fields holds.
    pub fn payload(
        &mut self,
        style: Style,
        fields: &[Field<'_>],
        name: &syn::Ident,
    ) -> TokenStream {
        match style {
            Style::Struct => self.object(fields, &Default::None, None),
            Style::Newtype if !fields[0].attrs.skip_deserializing() => self.inner(&fields[0]),
            Style::Newtype | Style::Unit => quote!(__toolcast::Shape::NULL),
            Style::Tuple => {
                self.errors.push(error(
                    name,
                    "a tuple has no schema that every host reads; name the fields",
                ));
                placeholder()
            }
        }
    }

    /// The only field of a newtype, which has no key.
    pub fn inner(&mut self, field: &Field<'_>) -> TokenStream {
        let rules = Rules::of_value(
            &field.original.attrs,
            "a newtype's field",
            &["check", "description", "wire", "recursive"],
        );
        let shape = rules.and_then(|rules| self.value(field, &rules));
        self.errors.handle(shape).unwrap_or_else(placeholder)
    }

    fn field(&mut self, field: &Field<'_>, defaults: &Default) -> Option<TokenStream> {
        let others = ["check", "default", "header", "description", "wire", "recursive"];
        let mut rules =
            self.errors.handle(Rules::of_value(&field.original.attrs, "a field", &others))?;
        let by_function = field.attrs.deserialize_with().is_some();
        // The one custom deserializer whose type says what it reads is serde's double option.
        if by_function && option_of(field.ty).and_then(option_of).is_some() {
            rules.wire.get_or_insert_with(|| Given {
                value: TypeName(field.ty.clone()),
                tokens: parse_quote!(wire),
            });
        }
        let shape = self.value(field, &rules);
        let shape = self.errors.handle(shape)?;
        let mut built = if field.attrs.flatten() {
            self.errors.handle(rules.refuse_keyed())?;
            assert_valid(field.ty, quote!(__toolcast::Field::flattened(#shape)))
        } else {
            let key = &field.attrs.name().deserialize_name().value;
            let aliases = field
                .attrs
                .aliases()
                .iter()
                .map(|alias| &alias.value)
                .filter(|alias| *alias != key);
            assert_valid(
                &key_tokens(field),
                quote!(__toolcast::Field::new(#key, &[#(#aliases),*], #shape)),
            )
        };
        if let Some(default) = self.default_as_sent(field, defaults) {
            built = quote!(#built.filled(|| #default));
        }
        if rules.wire.is_some() && !field.attrs.flatten() {
            let ty = field.ty;
            built = quote!(#built.custom(
                #by_function,
                __toolcast::Optionality::<#ty>::IS_OPTION,
                __toolcast::Optionality::<#ty>::IS_NESTED,
            ));
        }
        built = rules.finish(built);
        Some(if self.is_form {
            assert_valid(field.ty, quote!(__toolcast::form_field(#built)))
        } else {
            built
        })
    }

    /// The shape of a field's value, with its rules and its doc.
    fn value(&mut self, field: &Field<'_>, rules: &Rules) -> darling::Result<TokenStream> {
        let ty = field.ty;
        let json = local("json");
        let link = rules.recursive.as_ref().map(|target| &target.value.0);
        if let Some(recursive) = &rules.recursive
            && !self.linked(rules.wire.as_ref().map_or(ty, |wire| &wire.value.0), link).1
        {
            return Err(error(
                recursive,
                "this field's type does not name that type; spell the two alike",
            ));
        }
        let (base, read) = match (field.attrs.deserialize_with(), &rules.wire) {
            (None, None) => (self.type_shape(ty, link), quote!(__toolcast::read::<#ty>)),
            (Some(_), None) => {
                let message = "a custom deserializer hides what is sent; state it, as in `#[mcp(wire = String)]`";
                return Err(error(&key_tokens(field), message));
            }
            (with, Some(wire)) => {
                let read = if let Some(with) = with {
                    quote!((|#json| -> __toolcast::Result<#ty, _> { #with(#json) }))
                } else {
                    quote!(__toolcast::read::<#ty>)
                };
                let shape = self.type_shape(&wire.value.0, link);
                let reads = quote!(|#json| __toolcast::was_read(#read(#json)));
                (assert_valid(wire, quote!(#shape.wire().check(#reads))), read)
            }
        };
        let shape = rules.narrow(&base, &read);
        let doc = rules.doc(&field.original.attrs)?;
        Ok(quote!(#shape.doc(#doc)))
    }

    /// The shape of a type, in which this type and `link` are only pointed at.
    pub fn type_shape(&mut self, ty: &Type, link: Option<&Type>) -> TokenStream {
        self.sent_types.push(ty.to_token_stream());
        let (linked, _) = self.linked(ty, link);
        assert_valid(
            ty,
            quote_spanned!(generated_at(ty.span())=> <#linked as __toolcast_api::ToolInput>::SHAPE.fit()),
        )
    }

    /// The type with links put in, and whether `link` was among them.
    fn linked(&self, ty: &Type, link: Option<&Type>) -> (Type, bool) {
        struct Linker<'a> {
            this: &'a syn::Ident,
            with_arguments: String,
            link: Option<String>,
            found: bool,
        }

        impl VisitMut for Linker<'_> {
            fn visit_type_mut(&mut self, ty: &mut Type) {
                let is_link = self.link.as_ref().is_some_and(|link| *link == spelling(ty));
                let is_this = matches!(ty, Type::Path(name) if name.path.segments.len() == 1 && name.path.segments[0].ident == *self.this);
                self.found |= is_link;
                if is_this && spelling(ty) != self.with_arguments {
                    let message =
                        "a type can hold itself only with its own arguments; write `Self`";
                    *ty =
                        Type::Verbatim(syn::Error::new_spanned(&ty, message).into_compile_error());
                } else if is_link || is_this {
                    *ty = parse_quote!(__toolcast::Link<#ty>);
                } else {
                    visit_mut::visit_type_mut(self, ty);
                }
            }
        }
        let link = link.map(spelling);
        let mut ty = ty.clone();
        let mut linker = Linker {
            this: &self.input.ident,
            with_arguments: spelling(&self.this()),
            link,
            found: false,
        };
        linker.visit_type_mut(&mut ty);
        (ty, linker.found)
    }
}

/// The `T` of a type that is spelt `Option<T>`.
fn option_of(ty: &Type) -> Option<&Type> {
    let Type::Path(name) = serde_derive_internals::ungroup(ty) else { return None };
    let last = name.path.segments.last().filter(|last| last.ident == "Option")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    if let GenericArgument::Type(inner) = arguments.args.first()? { Some(inner) } else { None }
}

fn spelling(ty: &impl ToTokens) -> String {
    ty.to_token_stream().to_string().replace(' ', "").replace("::<", "<")
}

/// The tokens that give a field its key: the name, or serde's `rename`.
fn key_tokens(field: &Field<'_>) -> TokenStream {
    let name = field.attrs.name().deserialize_name();
    match &field.original.ident {
        Some(_) => quote_spanned!(name.span=> key),
        None => field.ty.to_token_stream(),
    }
}
