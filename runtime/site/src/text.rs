//! Reads text files as editors save them, and cuts text to size.

use std::fs;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::error::SiteError;

/// UTF-8, or UTF-16 with a byte-order mark, with any line ending.
pub(super) fn read(file: &Path) -> Result<String, SiteError> {
    let bytes = fs::read(file).map_err(|error| SiteError::in_file(file, error))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text: String = text.replace("\r\n", "\n").replace('\r', "\n").nfc().collect();
    match text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER)) {
        Some(at) if text[at..].starts_with('\0') => {
            let cause = "this line has a NUL character; remove it, and save the file as UTF-8";
            Err(SiteError::at_line(file, line_of(&text, at), cause))
        }
        Some(at) => {
            let cause = "this is not UTF-8 text; save the file as UTF-8";
            Err(SiteError::at_line(file, line_of(&text, at), cause))
        }
        None => Ok(text),
    }
}

pub(super) fn line_of(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

/// The text on one line, in at most `limit` characters.
pub(super) fn clip(text: &str, limit: usize) -> String {
    let line = text.split_whitespace().take(limit).collect::<Vec<_>>().join(" ");
    if line.chars().count() <= limit {
        return line;
    }
    format!("{}…", pieces(&line, limit - 1).next().unwrap_or_default().trim_end())
}

/// Pieces of at most `limit` characters that add up to the text. Each ends a line if it can, or
/// else a word.
pub(super) fn pieces(mut rest: &str, limit: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = rest.char_indices().nth(limit).map_or(rest.len(), |(most, _)| {
            let room = &rest[..most];
            room.rfind('\n').or_else(|| room.rfind(' ')).map_or(most, |at| at + 1)
        });
        let piece;
        (piece, rest) = rest.split_at(end);
        (!piece.is_empty()).then_some(piece)
    })
}
