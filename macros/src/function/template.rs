//! A resource's URI template.

use syn::LitStr;
use toolcast_formats::Format;

use super::parameter::Parameter;
use crate::tokens::error;

/// The variables of the URI, each of which must be a parameter.
pub fn variables(uri: &LitStr, parameters: &[Parameter]) -> darling::Result<Vec<String>> {
    let template = uri.value();
    let mut pieces = template.split('{');
    let mut example = pieces.next().unwrap_or_default().to_owned();
    let mut variables: Vec<String> = Vec::new();
    let mut pieces = pieces.peekable();
    while let Some(piece) = pieces.next() {
        let (name, literal) =
            piece.split_once('}').ok_or_else(|| error(uri, "a `{` in this URI is not closed"))?;
        let name = name.strip_prefix('+').unwrap_or(name);
        let problem = if name.is_empty()
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            format!(
                "`{{{name}}}` is not supported; write `{{name}}` for one path segment or `{{+name}}` for several"
            )
        } else if variables.iter().any(|earlier| earlier == name) {
            format!("`{{{name}}}` is used twice")
        } else if literal.is_empty() && pieces.peek().is_some() {
            format!("nothing marks where `{{{name}}}` ends; put a separator after it")
        } else if !parameters.iter().any(|parameter| parameter.key == name) {
            format!("`{{{name}}}` is not a parameter of this function; add it, or correct the name")
        } else {
            variables.push(name.into());
            example = format!("{example}0{literal}");
            continue;
        };
        return Err(error(uri, problem));
    }
    if !Format::Uri.accepts(&example) {
        return Err(error(uri, "this is not an absolute URI like \"notes://drafts/{id}\""));
    }
    Ok(variables)
}
