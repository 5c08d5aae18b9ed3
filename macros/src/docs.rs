//! Turns a doc comment into the text that a model reads.

use std::fmt::Write;

use syn::{Attribute, Expr, ExprLit, Lit, Meta};

use crate::tokens::error;

/// The comment up to its first heading, with each paragraph on one line.
pub fn text(attributes: &[Attribute]) -> darling::Result<String> {
    let mut comment = String::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("doc")) {
        let Meta::NameValue(doc) = &attribute.meta else { continue };
        let Expr::Lit(ExprLit { lit: Lit::Str(lines), .. }) = ungrouped(&doc.value) else {
            return Err(error(
                attribute,
                "a macro cannot read this doc; give the text as `description = …`",
            ));
        };
        let lines = lines.value();
        // The lines of a block comment often begin with a star.
        let starred = lines.contains('\n')
            && lines
                .lines()
                .skip(1)
                .all(|line| line.trim().is_empty() || line.trim().starts_with('*'));
        for line in lines.split('\n') {
            comment += if starred { line.trim().trim_start_matches('*') } else { line };
            comment.push('\n');
        }
    }
    Ok(reflow(&comment))
}

fn reflow(comment: &str) -> String {
    let mut text = String::new();
    let mut gap = "";
    let mut in_code = false;
    for line in comment.lines().map(str::trim) {
        if line.starts_with("```") {
            in_code = !in_code;
        } else if in_code {
            // Rust examples mean nothing to a caller.
        } else if line.starts_with('#') && line.trim_start_matches('#').starts_with(' ') {
            break;
        } else if line.is_empty() {
            gap = "\n\n";
        } else {
            let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
            let is_item = line.starts_with("- ")
                || line.starts_with("* ")
                || line.starts_with('|')
                || (after_number.len() < line.len() && after_number.starts_with(". "));
            if !text.is_empty() {
                text += if is_item && gap == " " { "\n" } else { gap };
            }
            text += line;
            gap = " ";
        }
    }
    text
}

/// The text as it stands inside a JSON string. Const code would be slow to do this.
pub fn escaped(text: &str) -> String {
    text.chars().fold(String::new(), |mut out, character| {
        let _ = match character {
            '"' | '\\' => write!(out, "\\{character}"),
            '\n' => write!(out, "\\n"),
            '\0'..' ' => write!(out, "\\u{:04x}", u32::from(character)),
            _ => write!(out, "{character}"),
        };
        out
    })
}

/// An expression without the invisible groups that `macro_rules!` puts around it.
pub fn ungrouped(expr: &Expr) -> &Expr {
    if let Expr::Group(group) = expr { ungrouped(&group.expr) } else { expr }
}
