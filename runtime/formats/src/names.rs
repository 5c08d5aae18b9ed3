//! What both `#[mcp_tool]` and a tool that is made at run time do with names.

/// "Search products" for `search_products`.
pub fn title_of(name: &str) -> String {
    let words =
        name.split(['_', '-']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let mut letters = words.chars();
    letters
        .next()
        .map_or_else(|| name.into(), |first| first.to_uppercase().chain(letters).collect())
}

/// Scopes go into a challenge header, separated by spaces (RFC 6749, 3.3).
pub fn is_scope(scope: &str) -> bool {
    !scope.is_empty() && scope.chars().all(|c| c.is_ascii_graphic() && !matches!(c, '"' | '\\'))
}
