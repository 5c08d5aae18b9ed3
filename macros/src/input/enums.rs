//! Enums. Each of serde's representations becomes a string choice, a union of objects, or both.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use serde_derive_internals::ast::{Container, Style, Variant};
use serde_derive_internals::attr::{Default, TagType};

use super::Builder;
use crate::rules::Rules;
use crate::tokens::{assert_valid, error, local, option};

impl Builder<'_> {
    pub fn enumeration(
        &mut self,
        container: &Container<'_>,
        variants: &[Variant<'_>],
    ) -> TokenStream {
        let sent: Vec<_> =
            variants.iter().filter(|variant| !variant.attrs.skip_deserializing()).collect();
        self.refuse_unsupported_variants(&sent);
        let tag = container.attrs.tag();
        let (untagged, tagged): (Vec<_>, Vec<_>) = sent
            .into_iter()
            .partition(|variant| variant.attrs.untagged() || matches!(tag, TagType::None));
        let (units, keyed): (Vec<_>, Vec<_>) = tagged
            .into_iter()
            .partition(|variant| matches!((tag, variant.style), (TagType::External, Style::Unit)));

        // The forms that a value can take, in the order that serde tries them.
        let mut forms = Vec::new();
        if !units.is_empty() {
            let units: Vec<_> = units.iter().map(|unit| (*unit, self.doc(unit))).collect();
            let units =
                units.iter().map(|(unit, doc)| named(unit, doc, &quote!(__toolcast::Shape::NULL)));
            forms.push(quote!(__toolcast::Shape::choice(&[#(#units),*])));
        }
        if !keyed.is_empty() {
            let select = match tag {
                TagType::Internal { tag } | TagType::Adjacent { tag, .. } => quote!(Tag(#tag)),
                _ => quote!(Key),
            };
            let keyed: Vec<_> = keyed
                .iter()
                .map(|variant| named(variant, "", &self.tagged(variant, tag)))
                .collect();
            forms.push(
                quote!(__toolcast::Shape::union(__toolcast::Select::#select, &[#(#keyed),*])),
            );
        }
        let shape = if forms.len() == 1 && untagged.is_empty() {
            forms.remove(0)
        } else {
            let mut forms: Vec<_> = forms.iter().map(|shape| unnamed(shape, None)).collect();
            forms.extend(untagged.into_iter().map(|variant| self.untagged(variant)));
            quote!(__toolcast::Shape::union(__toolcast::Select::First, &[#(#forms),*]))
        };
        assert_valid(&self.input.ident, quote!(#shape.fit()))
    }

    fn refuse_unsupported_variants(&mut self, variants: &[&Variant<'_>]) {
        if variants.is_empty() {
            self.errors.push(error(&self.input.ident, "no value fits an enum without variants"));
        }
        for (index, variant) in variants.iter().enumerate() {
            let attrs = &variant.attrs;
            let name = &variant.ident;
            let taken = |earlier: &&Variant<'_>| {
                earlier.attrs.aliases().intersection(attrs.aliases()).next().cloned()
            };
            let problem = if attrs.other() {
                "unknown values are refused, so `#[serde(other)]` would never apply; remove it, or take a `String`".into()
            } else if attrs.deserialize_with().is_some() {
                "a custom deserializer hides what is sent; move it to the variant's field, with `#[mcp(wire = …)]`".into()
            } else if let Some(repeated) = variants[..index].iter().find_map(taken) {
                format!("the name `{repeated}` is used twice; rename one of the two")
            } else {
                continue;
            };
            self.errors.push(error(name, problem));
        }
    }

    fn doc(&mut self, variant: &Variant<'_>) -> String {
        let attributes = &variant.original.attrs;
        let doc = Rules::parse(attributes, "a variant", &["description"])
            .and_then(|rules| rules.doc(attributes));
        self.errors.handle(doc).unwrap_or_default()
    }

    /// The object that stands for one variant, tag included.
    fn tagged(&mut self, variant: &Variant<'_>, tag: &TagType) -> TokenStream {
        let ident = &variant.ident;
        let fields = &variant.fields;
        let doc = self.doc(variant);
        let keyed = |key: &str, aliases: TokenStream, shape: TokenStream| {
            assert_valid(ident, quote!(__toolcast::Field::new(#key, #aliases, #shape)))
        };
        let only = named(variant, "", &quote!(__toolcast::Shape::NULL));
        let tag_field =
            |tag: &str| keyed(tag, quote!(&[]), quote!(__toolcast::Shape::choice(&[#only])));
        let parts = match (tag, variant.style) {
            (TagType::Internal { tag }, Style::Struct) => {
                let object = self.object(fields, &Default::None, Some(tag_field(tag)));
                return quote!(#object.doc(#doc));
            }
            (TagType::Internal { tag } | TagType::Adjacent { tag, .. }, Style::Unit) => {
                vec![tag_field(tag)]
            }
            (TagType::Internal { tag }, style) => {
                let payload = self.payload(style, fields, ident);
                vec![
                    tag_field(tag),
                    assert_valid(ident, quote!(__toolcast::Field::beside_tag(#payload))),
                ]
            }
            (TagType::Adjacent { tag, content }, style) => {
                vec![
                    tag_field(tag),
                    keyed(content, quote!(&[]), self.payload(style, fields, ident)),
                ]
            }
            (_, style) => {
                let field =
                    keyed(name(variant), aliases(variant), self.payload(style, fields, ident));
                vec![quote!(#field.required())]
            }
        };
        let object = self.object_of(parts.into_iter().map(|part| (part, ident.to_token_stream())));
        quote!(#object.doc(#doc))
    }

    fn untagged(&mut self, variant: &Variant<'_>) -> TokenStream {
        let payload = self.payload(variant.style, &variant.fields, &variant.ident);
        let doc = self.doc(variant);
        let this = self.this();
        let name = &self.input.ident;
        let ident = &variant.ident;
        let [json, value] = ["json", "value"].map(local);
        let is_meant = quote!(|#value| ::core::matches!(#value, #name::#ident { .. }));
        let is_built = quote!(|#json| __toolcast::read_as::<#this>(#json, #is_meant));
        unnamed(&quote!(#payload.doc(#doc)), Some(is_built))
    }
}

fn unnamed(shape: &TokenStream, is_built: Option<TokenStream>) -> TokenStream {
    let is_built = option(is_built);
    quote!(__toolcast::Variant { name: "", aliases: &[], doc: "", shape: &const { #shape }, is_built: #is_built })
}

fn name<'a>(variant: &'a Variant<'_>) -> &'a str {
    &variant.attrs.name().deserialize_name().value
}

fn aliases(variant: &Variant<'_>) -> TokenStream {
    let aliases = variant
        .attrs
        .aliases()
        .iter()
        .map(|alias| &alias.value)
        .filter(|alias| *alias != name(variant));
    quote!(&[#(#aliases),*])
}

fn named(variant: &Variant<'_>, doc: &str, shape: &TokenStream) -> TokenStream {
    let name = name(variant);
    let aliases = aliases(variant);
    quote!(__toolcast::Variant { name: #name, aliases: #aliases, doc: #doc, shape: &const { #shape }, is_built: __toolcast::None })
}
