//! What can still be had from a message that the parser refuses.

use super::{Tape, parse};

/// The text with each half of a surrogate pair as U+FFFD, or `None` if it has no such half.
/// JavaScript makes them whenever it cuts a string between the two.
pub(super) fn without_lone_surrogates(text: &str) -> Option<String> {
    const ESCAPE: usize = r"\ud83d".len();
    let unit_at = |at: usize| {
        let digits = text.get(at..at + ESCAPE)?.strip_prefix(r"\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut mended: Option<String> = None;
    let mut at = 0;
    while let Some(offset) = text.as_bytes().iter().skip(at).position(|byte| *byte == b'\\') {
        at += offset;
        at += match (unit_at(at), unit_at(at + ESCAPE)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 2 * ESCAPE,
            (Some(0xD800..0xE000), _) => {
                let mended = mended.get_or_insert_with(|| text.to_owned());
                mended.replace_range(at..at + ESCAPE, r"\ufffd");
                ESCAPE
            }
            _ => r"\\".len(),
        };
    }
    mended
}

/// Finds the `id` of a message that comes in pieces and is never held whole. It only follows
/// strings and brackets, so the message may be of any size and depth, or broken elsewhere.
#[derive(Default)]
pub(crate) struct IdScanner {
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The start of the top-level member that is being read.
    member: Vec<u8>,
    id: Option<Tape<'static>>,
}

impl IdScanner {
    /// A longer member is taken not to be the id.
    const MAX_MEMBER: usize = 1024;

    pub fn scan(message: &[u8]) -> Option<Tape<'static>> {
        let mut scanner = Self::default();
        scanner.feed(message);
        scanner.finish()
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.id.is_some() {
                return;
            }
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b' ' | b'\t' | b'\r' | b'\n' => continue,
                b',' | b'}' if self.depth == 1 => {
                    self.end_member();
                    continue;
                }
                b'{' if self.depth == 0 => {
                    self.depth = 1;
                    continue;
                }
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if self.depth > 0 && self.member.len() < Self::MAX_MEMBER {
                self.member.push(byte);
            }
        }
    }

    /// The value of the first top-level `id`.
    pub fn finish(self) -> Option<Tape<'static>> {
        self.id
    }

    fn end_member(&mut self) {
        if let Some(value) = self.member.strip_prefix(br#""id":"#) {
            self.id = parse(value, 0).ok().map(Tape::into_owned);
        }
        self.member.clear();
    }
}
