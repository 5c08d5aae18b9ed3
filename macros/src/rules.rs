//! `#[mcp(…)]`: the rules that a parameter, a field and a newtype have in common.

use darling::ast::NestedMeta;
use darling::{Error, FromMeta};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, ExprLit, ExprUnary, Lit, LitStr, Meta, Path, UnOp};
use toolcast_formats::{Format, Pattern};

use crate::docs::{self, ungrouped};
use crate::tokens::{assert_valid, error, generated_at, local, option};

/// An option's value together with its tokens, so that an error underlines the whole option.
pub struct Given<T> {
    pub value: T,
    pub tokens: Meta,
}

impl<T: FromMeta> FromMeta for Given<T> {
    fn from_meta(item: &Meta) -> darling::Result<Self> {
        Ok(Self { value: T::from_meta(item)?, tokens: item.clone() })
    }
}

impl<T> ToTokens for Given<T> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.tokens.to_tokens(tokens);
    }
}

/// An expression as it was written. darling would parse the contents of a string literal.
pub struct Verbatim(pub Expr);

impl FromMeta for Verbatim {
    fn from_expr(expr: &Expr) -> darling::Result<Self> {
        Ok(Self(ungrouped(expr).clone()))
    }
}

impl ToTokens for Verbatim {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.0.to_tokens(tokens);
    }
}

/// A type, bare if it reads as an expression and otherwise in quotes.
pub struct TypeName(pub syn::Type);

impl FromMeta for TypeName {
    fn from_expr(expr: &Expr) -> darling::Result<Self> {
        Ok(Self(match ungrouped(expr) {
            Expr::Lit(ExprLit { lit: Lit::Str(quoted), .. }) => quoted.parse()?,
            bare => syn::parse2(bare.to_token_stream())?,
        }))
    }
}

#[derive(FromMeta)]
pub struct Bounds {
    min: Option<Verbatim>,
    max: Option<Verbatim>,
}

/// Every option of `#[mcp(…)]`. Each place refuses those that it has no use for.
#[derive(Default, FromMeta)]
pub struct Rules {
    range: Option<Given<Bounds>>,
    length: Option<Given<Bounds>>,
    pattern: Option<Given<LitStr>>,
    email: Option<Given<()>>,
    url: Option<Given<()>>,
    trim: Option<Given<()>>,
    unique: Option<Given<()>>,
    each: Option<Given<Box<Rules>>>,
    secret: Option<Given<()>>,
    #[darling(multiple)]
    check: Vec<Given<Path>>,
    default: Option<Given<Verbatim>>,
    header: Option<Given<LitStr>>,
    description: Option<Given<LitStr>>,
    pub rename: Option<Given<LitStr>>,
    #[darling(multiple)]
    pub alias: Vec<Given<LitStr>>,
    pub flatten: Option<Given<()>>,
    pub schemars: Option<Given<()>>,
    pub tolerant: Option<Given<()>>,
    pub context: Option<Given<()>>,
    pub state: Option<Given<TypeName>>,
    pub values: Option<Given<Path>>,
    pub complete: Option<Given<Path>>,
    pub wire: Option<Given<TypeName>>,
    pub recursive: Option<Given<TypeName>>,
    pub form: Option<Given<()>>,
}

/// The options that narrow a value, wherever it stands.
const OF_VALUE: [&str; 9] =
    ["range", "length", "pattern", "email", "url", "trim", "unique", "each", "secret"];

impl Rules {
    /// Reads the `#[mcp]` attributes of a `place` that takes the value rules and `others`.
    pub fn of_value(
        attributes: &[Attribute],
        place: &str,
        others: &[&str],
    ) -> darling::Result<Self> {
        Self::parse(attributes, place, &[&OF_VALUE, others].concat())
    }

    /// Reads the `#[mcp]` attributes of a `place` that takes only the `allowed` options.
    pub fn parse(attributes: &[Attribute], place: &str, allowed: &[&str]) -> darling::Result<Self> {
        let items = items(attributes)?;
        let rules = Self::from_list(&items)?;
        let mut errors = Error::accumulator();
        errors.handle(only(&items, place, allowed));
        errors.handle(rules.check_text());
        errors.finish_with(rules)
    }

    /// Reads attributes that are checked elsewhere.
    pub fn parse_any(attributes: &[Attribute]) -> darling::Result<Self> {
        Self::from_list(&items(attributes)?)
    }

    /// Whether any of the rules refuses values.
    pub fn narrows(&self) -> bool {
        let flags = [&self.email, &self.url, &self.unique];
        flags.iter().any(|flag| flag.is_some())
            || self.range.is_some()
            || self.length.is_some()
            || self.pattern.is_some()
            || self.each.is_some()
            || !self.check.is_empty()
    }

    /// What can be told without types: a broken pattern, or a default that breaks a rule beside it.
    fn check_text(&self) -> darling::Result<()> {
        for bounds in self.range.iter().chain(&self.length) {
            if bounds.value.min.is_none() && bounds.value.max.is_none() {
                return Err(error(bounds, "give `min = …`, `max = …` or both"));
            }
        }
        if let Some(each) = &self.each {
            let items = NestedMeta::parse_meta_list(each.tokens.require_list()?.tokens.clone())?;
            only(&items, "`each(…)`", &OF_VALUE)?;
            each.value.check_text()?;
        }
        let compile = |source: &Given<LitStr>| {
            Pattern::new(&source.value.value()).map_err(|why| error(&source.value, why))
        };
        let pattern = self.pattern.as_ref().map(compile).transpose()?;
        let Some(
            default @ Given {
                value: Verbatim(Expr::Lit(ExprLit { lit: Lit::Str(text), .. })), ..
            },
        ) = &self.default
        else {
            return Ok(());
        };
        let text = text.value();
        let fits = pattern.is_none_or(|pattern| pattern.is_match(&text))
            && (self.email.is_none() || Format::Email.accepts(&text))
            && (self.url.is_none() || Format::Uri.accepts(&text))
            && (self.trim.is_none() || text.trim() == text);
        if fits {
            Ok(())
        } else {
            Err(error(default, "the default breaks this value's own rules; change one of the two"))
        }
    }

    /// The `description`, or else the doc comment, escaped for JSON.
    pub fn doc(&self, attributes: &[Attribute]) -> darling::Result<String> {
        let text = match &self.description {
            Some(description) => description.value.value(),
            None => docs::text(attributes)?,
        };
        Ok(docs::escaped(&text))
    }

    /// The shape `base` with the rules applied. `read` is a function from JSON to the Rust value.
    pub fn narrow(&self, base: &TokenStream, read: &TokenStream) -> TokenStream {
        let mut shape = base.clone();
        let mut apply =
            |rule: &Meta, method: TokenStream| shape = assert_valid(rule, quote!(#shape.#method));
        for (bounds, method) in [(&self.range, quote!(range)), (&self.length, quote!(length))] {
            if let Some(Given { value: Bounds { min, max }, tokens }) = bounds {
                let [min, max] =
                    [min, max].map(|limit| option(limit.as_ref().map(|limit| number(&limit.0))));
                apply(tokens, quote!(#method(#min, #max)));
            }
        }
        if let Some(Given { value: source, tokens }) = &self.pattern {
            let compiled = quote!({
                static COMPILED: __toolcast::Compiled = __toolcast::Compiled::new();
                &COMPILED
            });
            apply(
                tokens,
                quote!(pattern(__toolcast::Pattern { source: #source, compiled: #compiled })),
            );
        }
        for (flag, method) in [
            (&self.email, quote!(format("email", __toolcast::Format::Email))),
            (&self.url, quote!(format("url", __toolcast::Format::Uri))),
            (&self.trim, quote!(trim())),
            (&self.unique, quote!(unique())),
            (&self.secret, quote!(secret())),
        ] {
            if let Some(flag) = flag {
                apply(&flag.tokens, method);
            }
        }
        for Given { value: test, tokens } in &self.check {
            let json = local("json");
            // A value of the wrong type is reported where the value stands, so it stands at the check.
            let value = Ident::new("value", json.span().located_at(test.span()));
            apply(
                tokens,
                quote!(check(|#json| { let #value = #read(#json); __toolcast::passes(#value, #test) })),
            );
        }
        if let Some(each) = &self.each {
            let item = each.value.narrow(&assert_valid(each, quote!(#base.item())), read);
            shape = quote!(#shape.each(&const { #item }));
        }
        shape
    }

    /// The field with its `default` and `header`.
    pub fn finish(&self, mut field: TokenStream) -> TokenStream {
        if let Some(default) = &self.default {
            let literal = literal(&default.value.0);
            field = assert_valid(default, quote!(#field.default(#literal)));
        }
        if let Some(header @ Given { value: name, .. }) = &self.header {
            field = assert_valid(header, quote!(#field.header(#name)));
        }
        field
    }

    /// Refuses what needs a key of its own, on a field that is flattened.
    pub fn refuse_keyed(&self) -> darling::Result<()> {
        let keyed = [
            self.default.as_ref().map(|o| &o.tokens),
            self.header.as_ref().map(|o| &o.tokens),
            self.rename.as_ref().map(|o| &o.tokens),
            self.alias.first().map(|o| &o.tokens),
        ];
        let first = keyed.into_iter().flatten().next();
        first.map_or(Ok(()), |option| {
            Err(error(
                option,
                "a flattened value has no key of its own; put this on one of its fields",
            ))
        })
    }
}

fn items(attributes: &[Attribute]) -> darling::Result<Vec<NestedMeta>> {
    let mut items = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("mcp")) {
        items.extend(NestedMeta::parse_meta_list(attribute.meta.require_list()?.tokens.clone())?);
    }
    Ok(items)
}

/// Refuses each option that exists, but not in this place.
pub fn only(items: &[NestedMeta], place: &str, allowed: &[&str]) -> darling::Result<()> {
    let mut errors = Error::accumulator();
    for item in items {
        let NestedMeta::Meta(meta) = item else { continue };
        let name = meta.path().to_token_stream().to_string();
        if !allowed.contains(&name.as_str()) {
            let advice = match name.as_str() {
                "rename" | "alias" | "flatten" if place == "a field" => {
                    format!("use `#[serde({name}…)]`")
                }
                _ => format!("it takes `{}`", allowed.join("`, `")),
            };
            errors.push(error(meta, format!("`{name}` does not apply to {place}; {advice}")));
        }
    }
    errors.finish()
}

fn number(expr: &Expr) -> TokenStream {
    let (sign, unsigned) = match expr {
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => ("-", ungrouped(expr)),
        other => ("", other),
    };
    let (digits, whole) = match unsigned {
        Expr::Lit(ExprLit { lit: Lit::Int(int), .. }) => {
            (int.base10_digits(), !int.suffix().starts_with('f'))
        }
        Expr::Lit(ExprLit { lit: Lit::Float(float), .. }) => (float.base10_digits(), false),
        // Literals alone would be worked out as `i32`.
        _ if !has_names(expr.to_token_stream()) => return quote!(__toolcast::Number::Whole(#expr)),
        _ => {
            return quote_spanned!(generated_at(expr.span())=> __toolcast::Number::of_const(&(#expr), (#expr) as i128));
        }
    };
    let text = format!("{sign}{digits}");
    match (text.parse::<i128>(), text.parse::<f64>()) {
        (Ok(value), _) if whole => quote!(__toolcast::Number::Whole(#value)),
        (_, Ok(value)) if value.is_finite() => {
            let text = format!("{value:?}");
            quote!(__toolcast::Number::Float(#value, #text))
        }
        _ => syn::Error::new_spanned(expr, "this number is too large").into_compile_error(),
    }
}

fn has_names(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_names(group.stream()),
        TokenTree::Literal(literal) => literal.to_string().contains(['i', 'u']),
        other => matches!(other, TokenTree::Ident(_)),
    })
}

fn literal(expr: &Expr) -> TokenStream {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Bool(value), .. }) => {
            quote!(__toolcast::Literal::Bool(#value))
        }
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => quote!(__toolcast::Literal::Text(#text)),
        Expr::Lit(ExprLit { lit: Lit::Char(character), .. }) => {
            let text = character.value().to_string();
            quote!(__toolcast::Literal::Text(#text))
        }
        Expr::Array(array) if array.elems.is_empty() => quote!(__toolcast::Literal::EmptyList),
        other => {
            let number = number(other);
            quote!(__toolcast::Literal::Number(#number))
        }
    }
}
