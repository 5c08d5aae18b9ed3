//! Matches a URI against a resource's template: `{name}` takes one path segment, and `{+name}`
//! takes several (RFC 6570).

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

/// The decoded value of each variable, if the URI fits the template.
pub(crate) fn variables<'a>(
    template: &'a str,
    uri: &'a str,
) -> Option<Vec<(&'a str, Cow<'a, str>)>> {
    let mut pieces = template.split('{');
    let mut rest = uri.strip_prefix(pieces.next()?)?;
    let mut pieces = pieces.peekable();
    let mut found = Vec::new();
    while let Some(piece) = pieces.next() {
        let (name, literal) = piece.split_once('}')?;
        let value;
        (value, rest) = match pieces.peek() {
            Some(_) => rest.split_once(literal)?,
            None => (rest.strip_suffix(literal)?, ""),
        };
        let (name, separators) = name.strip_prefix('+').map_or((name, "/?#"), |name| (name, ""));
        let decoded = percent_decode_str(value).decode_utf8().ok()?;
        if value.is_empty() || value.contains(|c| separators.contains(c)) || escapes(&decoded) {
            return None;
        }
        found.push((name, decoded));
    }
    rest.is_empty().then_some(found)
}

/// Whether joining the value to a folder's path could lead out of that folder.
fn escapes(value: &str) -> bool {
    value.starts_with(['/', '\\'])
        || value.contains('\0')
        || value.split(['/', '\\']).any(|segment| segment == "..")
}
