//! The text copy of a structured result.
//!
//! It is made from the compact JSON that was already written, so the user's value is serialized
//! once and the two copies cannot differ. The text sits inside a JSON string, so it is escaped in
//! the same pass.

use crate::tool::page::chars_in;

/// Writes `json` as the contents of a string: indented if that is wanted and fits the budget.
pub(super) fn put_text_copy(out: &mut Vec<u8>, json: &[u8], pretty: bool, budget: usize) {
    let start = out.len();
    // Bytes are never fewer than characters, so small results need no counting.
    let size = if json.len() <= budget / 16 { json.len() } else { chars_in(json) };
    if !pretty || size > budget || !put_indented(out, json, budget - size) {
        out.truncate(start);
        put_escaped(out, json);
    }
}

fn put_escaped(out: &mut Vec<u8>, json: &[u8]) {
    for piece in json.split_inclusive(|byte| matches!(byte, b'"' | b'\\')) {
        match piece {
            [plain @ .., special @ (b'"' | b'\\')] => {
                out.extend_from_slice(plain);
                out.extend_from_slice(&[b'\\', *special]);
            }
            plain => out.extend_from_slice(plain),
        }
    }
}

/// Lays out as `serde_json::to_string_pretty` does. False if that adds more than `room` characters.
fn put_indented(out: &mut Vec<u8>, mut json: &[u8], room: usize) -> bool {
    let mut depth = 0;
    let mut added = 0;
    while let [byte, rest @ ..] = json {
        json = rest;
        match (byte, rest) {
            (b'"', _) => json = put_string(out, rest),
            (b'{' | b'[', [close @ (b'}' | b']'), rest @ ..]) => {
                out.extend_from_slice(&[*byte, *close]);
                json = rest;
            }
            (b'{' | b'[' | b',', _) => {
                depth += usize::from(*byte != b',');
                out.push(*byte);
                added += put_line(out, depth);
            }
            (b'}' | b']', _) => {
                depth -= 1;
                added += put_line(out, depth);
                out.push(*byte);
            }
            (b':', _) => {
                out.extend_from_slice(b": ");
                added += 1;
            }
            // Only a `RawValue` brings white space of its own.
            (b' ', _) => {}
            _ => out.push(*byte),
        }
        if added > room {
            return false;
        }
    }
    true
}

fn put_line(out: &mut Vec<u8>, depth: usize) -> usize {
    out.extend_from_slice(br"\n");
    out.resize(out.len() + 2 * depth, b' ');
    1 + 2 * depth
}

/// Writes the string whose opening quote was just read, and returns what follows it.
fn put_string<'a>(out: &mut Vec<u8>, mut json: &'a [u8]) -> &'a [u8] {
    out.extend_from_slice(br#"\""#);
    loop {
        let plain = json.iter().position(|byte| matches!(byte, b'"' | b'\\')).unwrap_or(json.len());
        out.extend_from_slice(&json[..plain]);
        match &json[plain..] {
            [b'\\', escaped, rest @ ..] => {
                put_escaped(out, &[b'\\', *escaped]);
                json = rest;
            }
            rest => {
                out.extend_from_slice(br#"\""#);
                return rest.get(1..).unwrap_or_default();
            }
        }
    }
}
