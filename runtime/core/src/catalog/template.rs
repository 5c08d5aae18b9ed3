//! Matches a URI against a resource's template: `{name}` takes one path segment, and `{+name}`
//! takes several (RFC 6570).

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use toolcast_formats::Pattern;

pub(crate) struct Template {
    names: Vec<String>,
    pattern: Pattern,
}

impl Template {
    pub fn new(template: &str) -> Result<Self, String> {
        let mut pieces = template.split('{');
        let mut source = Pattern::escape(pieces.next().unwrap_or_default());
        let mut names = Vec::new();
        for (name, literal) in pieces.filter_map(|piece| piece.split_once('}')) {
            // Each variable takes as little as lets the rest match.
            source += if name.starts_with('+') { r"([\s\S]+?)" } else { "([^/?#]+?)" };
            source += &Pattern::escape(literal);
            names.push(name.trim_start_matches('+').into());
        }
        Ok(Self { names, pattern: Pattern::new(&format!("^{source}$"))? })
    }

    /// The decoded value of each variable, if the URI fits.
    pub fn variables<'a>(&'a self, uri: &'a str) -> Option<Vec<(&'a str, Cow<'a, str>)>> {
        let variable = |(name, value): (&'a String, &'a str)| {
            let decoded = percent_decode_str(value).decode_utf8().ok()?;
            (!escapes(&decoded)).then_some((name.as_str(), decoded))
        };
        self.names.iter().zip(self.pattern.groups(uri)?).map(variable).collect()
    }
}

/// Whether joining the value to a folder's path could lead out of that folder, on any system.
fn escapes(value: &str) -> bool {
    let leads_out = |segment: &str| {
        // Windows drops the spaces at a name's end, and reads `C:x` as a path on that drive.
        segment.trim_end_matches(' ') == ".."
            || matches!(segment.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
    };
    value.starts_with(['/', '\\'])
        || value.contains('\0')
        || value.split(['/', '\\']).any(leads_out)
}
