//! The id of a message that cannot be parsed.

use super::parse::parse;
use super::tape::Tape;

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
