//! serde's defaults as JSON, so that `build` can hold them to their rules.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use serde_derive_internals::ast::{Container, Data, Field, Style};
use serde_derive_internals::attr::Default;
use syn::parse_quote;
use syn::spanned::Spanned;

use super::Builder;
use crate::rules::Rules;
use crate::tokens::generated_at;

/// The names in types that bring no rules of their own.
const PLAIN: [&str; 24] = [
    "Option", "Vec", "Box", "HashMap", "BTreeMap", "String", "PathBuf", "Value", "bool", "char",
    "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128",
    "usize",
];

impl Builder<'_> {
    /// What serde fills in for a field that is left out. `defaults` is the attribute of its struct.
    pub fn default_as_sent(
        &mut self,
        field: &Field<'_>,
        defaults: &Default,
    ) -> Option<TokenStream> {
        let member = &field.member;
        let value = match (field.attrs.default(), defaults) {
            (Default::None, Default::None) => return None,
            (Default::Path(function), _) => quote!(#function()),
            (Default::Default, _) => self.default_of(&field.ty.to_token_stream()),
            (Default::None, Default::Path(function)) => quote!(#function().#member),
            (Default::None, Default::Default) => {
                let whole = self.default_of(&self.this());
                quote!(#whole.#member)
            }
        };
        Some(self.as_sent(field, &value))
    }

    fn default_of(&mut self, ty: &TokenStream) -> TokenStream {
        if self.is_generic(ty) {
            self.conditions.push(parse_quote!(#ty: ::core::default::Default));
        }
        quote!(<#ty as ::core::default::Default>::default())
    }

    /// The body of `ToolInput::as_sent`, for a struct that is sent as it is declared.
    pub fn self_as_sent(&self, container: &Container<'_>) -> Option<TokenStream> {
        let attrs = &container.attrs;
        let Data::Struct(style, fields) = &container.data else { return None };
        if attrs.type_from().or(attrs.type_try_from()).is_some() {
            return None;
        }
        let of_self = |field: &Field<'_>| {
            let member = &field.member;
            self.as_sent(field, &quote!(self.#member))
        };
        let mut sent = fields.iter().filter(|field| !field.attrs.skip_deserializing());
        match style {
            _ if attrs.transparent() => sent.find(|field| field.attrs.transparent()).map(of_self),
            Style::Newtype => sent.next().map(of_self),
            Style::Struct => {
                let members = sent.map(|field| {
                    let name = &field.attrs.name().deserialize_name().value;
                    let key = if field.attrs.flatten() { "" } else { name };
                    let value = of_self(field);
                    quote!((#key, #value))
                });
                Some(quote!(__toolcast::object_as_sent(::std::vec![#(#members),*])))
            }
            Style::Tuple | Style::Unit => None,
        }
    }

    /// A field's value as JSON. One without rules is not read, so that rustc still says if nothing
    /// else reads it.
    fn as_sent(&self, field: &Field<'_>, value: &TokenStream) -> TokenStream {
        let rules = Rules::parse_any(&field.original.attrs).unwrap_or_default();
        // What custom code reads may be another type, in which the value cannot be told.
        let spelt = |ty: &syn::Type| ty.to_token_stream().to_string();
        let is_custom = match &rules.wire {
            Some(wire) => spelt(&wire.value.0) != spelt(field.ty),
            None => field.attrs.deserialize_with().is_some(),
        };
        let has_rules = rules.narrows()
            || Rules::parse_any(&self.input.attrs).is_ok_and(|rules| rules.narrows())
            || field.original.ident.is_none()
            || field.attrs.transparent()
            || field.attrs.flatten()
            || !is_plain(field.ty.to_token_stream());
        if is_custom || !has_rules || self.is_packed {
            return quote!(__toolcast::Value::Null);
        }
        let ty = field.ty;
        quote_spanned!(generated_at(ty.span())=> <#ty as __toolcast_api::ToolInput>::as_sent(&#value))
    }
}

fn is_plain(ty: TokenStream) -> bool {
    ty.into_iter().all(|token| match token {
        TokenTree::Ident(name) => PLAIN.iter().any(|plain| name == plain),
        TokenTree::Group(group) => is_plain(group.stream()),
        _ => true,
    })
}
