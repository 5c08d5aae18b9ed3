//! A documented unit enum comes as a union of constants, which some clients refuse.

use serde_json::Value;

/// The names in a union of string constants, and what is said of each. Any other union has none.
pub(crate) fn merge_constants(variants: &[Value]) -> Option<(Vec<Value>, Vec<String>)> {
    const KEYWORDS: [&str; 5] = ["type", "const", "enum", "description", "title"];
    let mut names = Vec::new();
    let mut docs = Vec::new();
    for variant in variants {
        let keywords = variant.as_object()?;
        let listed = match (keywords.get("const"), keywords.get("enum")) {
            (Some(name), None) => std::slice::from_ref(name),
            (None, Some(Value::Array(listed))) => listed,
            _ => return None,
        };
        let is_plain = keywords.keys().all(|keyword| KEYWORDS.contains(&keyword.as_str()))
            && keywords.get("type").is_none_or(|kind| kind == "string");
        if !is_plain || listed.iter().any(|name| !name.is_string() || names.contains(name)) {
            return None;
        }
        if let Some(doc) = variant["description"].as_str() {
            docs.extend(listed.iter().map(|name| format!("{name}: {doc}")));
        }
        names.extend_from_slice(listed);
    }
    (!names.is_empty()).then_some((names, docs))
}
