//! One parameter of the function.

use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Pat, PatType, Type, parse_quote};

use crate::role::Role;
use crate::rules::Rules;
use crate::tokens::error;

pub struct Parameter {
    pub syntax: PatType,
    /// Empty for a pattern such as `State(shop)`, which only context may have.
    pub key: String,
    pub doc: String,
    pub rules: Rules,
    /// The type that is built: `String` for `&str`.
    pub owned: Type,
    pub borrows: bool,
}

impl Parameter {
    pub fn parse(role: Role, syntax: &PatType) -> darling::Result<Self> {
        let common = ["check", "default", "description", "rename", "values", "context", "state"];
        let own: &[&str] = match role {
            Role::Tool => &["alias", "flatten", "schemars", "tolerant", "header"],
            Role::Prompt => &["alias", "flatten", "schemars", "tolerant", "complete"],
            Role::Resource => &["complete"],
        };
        let rules = Rules::of_value(
            &syntax.attrs,
            &format!("a {}'s parameter", role.noun()),
            &[&common, own].concat(),
        )?;
        match &rules {
            Rules { context: Some(_), .. } => {
                Rules::parse(&syntax.attrs, "context", &["context", "state"])?;
            }
            Rules { state: Some(state), .. } => {
                return Err(error(state, "this names an extractor's state; add `context`"));
            }
            Rules { tolerant: Some(tolerant), schemars: None, .. } => {
                return Err(error(
                    tolerant,
                    "`tolerant` is for a `schemars` type; on a field of your own, state `wire = …`",
                ));
            }
            _ => {}
        }
        if rules.flatten.is_some() {
            rules.refuse_keyed()?;
        }
        let key = match (&rules.rename, &*syntax.pat) {
            (Some(rename), _) => rename.value.value(),
            // An underscore says that the function ignores it, which is nothing to a caller.
            (None, Pat::Ident(name)) => {
                name.ident.unraw().to_string().trim_start_matches('_').into()
            }
            (None, _) => String::new(),
        };
        let mut owned = (*syntax.ty).clone();
        let mut owner = Owner::default();
        owner.visit_type_mut(&mut owned);
        if let Type::Reference(reference) = &*syntax.ty
            && (reference.mutability.is_some() || is_static(reference))
        {
            return Err(error(
                reference,
                "an argument is lent only for the call, and not mutably; take it by value",
            ));
        }
        Ok(Self {
            syntax: syntax.clone(),
            key,
            doc: rules.doc(&syntax.attrs)?,
            rules,
            owned,
            borrows: owner.borrows,
        })
    }

    /// The name that the function knows it by.
    pub fn name(&self) -> Option<&syn::Ident> {
        if let Pat::Ident(name) = &*self.syntax.pat { Some(&name.ident) } else { None }
    }

    /// The type that the function takes, as an expression outside it can name that.
    pub fn taken(&self) -> Type {
        with_lifetimes(&self.syntax.ty, if self.borrows { "_" } else { "static" })
    }

    pub fn is_named_like_rmcp(&self) -> bool {
        let Type::Path(name) = serde_derive_internals::ungroup(&self.owned) else { return false };
        name.path
            .segments
            .last()
            .is_some_and(|last| last.ident == "Parameters" && !last.arguments.is_none())
    }

    /// The attributes that everything generated for this parameter must repeat.
    pub fn cfgs(&self) -> Vec<&Attribute> {
        self.syntax.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg")).collect()
    }
}

/// Replaces each reference in a type with what owns the value.
#[derive(Default)]
struct Owner {
    borrows: bool,
}

impl VisitMut for Owner {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        // The references in a `dyn Fn(&str)` are that function's own.
        if let Type::Reference(_) | Type::Path(_) | Type::Group(_) | Type::Paren(_) = ty {
            visit_mut::visit_type_mut(self, ty);
        }
        let Type::Reference(reference) = ty else { return };
        // Nothing in a request lives that long, so it is part of a type such as `State<&'static str>`.
        if is_static(reference) {
            return;
        }
        self.borrows = true;
        *ty = match serde_derive_internals::ungroup(&reference.elem) {
            Type::Path(name) if name.path.is_ident("str") => parse_quote!(__toolcast::String),
            Type::Path(name)
                if name.path.segments.last().is_some_and(|last| last.ident == "Path") =>
            {
                parse_quote!(::std::path::PathBuf)
            }
            Type::Slice(syn::TypeSlice { elem, .. }) => parse_quote!(__toolcast::Vec<#elem>),
            other => other.clone(),
        };
    }
}

fn is_static(reference: &syn::TypeReference) -> bool {
    reference.lifetime.as_ref().is_some_and(|lifetime| lifetime.ident == "static")
}

/// The type with every lifetime static, since the generated items declare none.
pub fn without_lifetimes(ty: &Type) -> Type {
    with_lifetimes(ty, "static")
}

fn with_lifetimes(ty: &Type, name: &'static str) -> Type {
    struct Eraser(&'static str);

    impl VisitMut for Eraser {
        fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
            lifetime.ident = syn::Ident::new(self.0, lifetime.ident.span());
        }
    }
    let mut ty = ty.clone();
    Eraser(name).visit_type_mut(&mut ty);
    ty
}
