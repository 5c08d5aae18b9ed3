//! String handling for const code, where the standard library offers little.

/// Writes into a buffer and counts all bytes, also those that do not fit. Writing into an empty
/// buffer therefore measures the one that is needed.
pub(crate) struct Writer<'a> {
    buffer: &'a mut [u8],
    len: usize,
    /// Whether the output is JSON, in which [`Self::put_text`] must escape.
    json: bool,
}

impl<'a> Writer<'a> {
    pub const fn plain(buffer: &'a mut [u8]) -> Self {
        Self { buffer, len: 0, json: false }
    }

    pub const fn json(buffer: &'a mut [u8]) -> Self {
        Self { buffer, len: 0, json: true }
    }

    pub const fn len(&self) -> usize {
        self.len
    }

    /// What was written, up to the last whole character that fits.
    pub const fn written(&self) -> &str {
        let len = if self.len < self.buffer.len() { self.len } else { self.buffer.len() };
        valid_prefix(self.buffer.split_at(len).0)
    }

    pub const fn put(&mut self, text: &str) {
        self.put_bytes(text.as_bytes());
    }

    // One bulk copy: the const evaluator is slow byte by byte.
    const fn put_bytes(&mut self, bytes: &[u8]) {
        if let Some((_, free)) = self.buffer.split_at_mut_checked(self.len) {
            let fits = if bytes.len() < free.len() { bytes.len() } else { free.len() };
            free.split_at_mut(fits).0.copy_from_slice(bytes.split_at(fits).0);
        }
        self.len += bytes.len();
    }

    /// Writes an author's text, which may hold any character.
    pub const fn put_text(&mut self, text: &str) {
        if !self.json {
            return self.put(text);
        }
        let mut rest = text.as_bytes();
        while let [byte, others @ ..] = rest {
            match *byte {
                b'"' | b'\\' => self.put_bytes(&[b'\\', *byte]),
                0..0x20 => {
                    let low = b"0123456789abcdef"[(*byte & 15) as usize];
                    self.put_bytes(&[b'\\', b'u', b'0', b'0', b'0' + (*byte >> 4), low]);
                }
                _ => self.put_bytes(&[*byte]),
            }
            rest = others;
        }
    }

    pub const fn put_quoted(&mut self, text: &str) {
        self.put("\"");
        self.put_text(text);
        self.put("\"");
    }

    pub const fn put_integer(&mut self, value: i128) {
        if value < 0 {
            self.put("-");
        }
        let mut digits = [0; 39];
        let mut start = 39;
        let mut rest = value.unsigned_abs();
        while rest > 0 || start == digits.len() {
            start -= 1;
            digits[start] = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        self.put_bytes(digits.split_at(start).1);
    }
}

/// The longest start of `bytes` that is UTF-8.
pub const fn valid_prefix(bytes: &[u8]) -> &str {
    match str::from_utf8(bytes) {
        Ok(text) => text,
        Err(error) => valid_prefix(bytes.split_at(error.valid_up_to()).0),
    }
}

pub(crate) const fn same(left: &str, right: &str) -> bool {
    let mut left = left.as_bytes();
    let mut right = right.as_bytes();
    if left.len() != right.len() {
        return false;
    }
    while let ([a, more_left @ ..], [b, more_right @ ..]) = (left, right) {
        if *a != *b {
            return false;
        }
        (left, right) = (more_left, more_right);
    }
    true
}

/// The length in code points, which is how JSON Schema measures a string.
pub(crate) const fn char_count(text: &str) -> usize {
    let mut count = 0;
    let mut rest = text.as_bytes();
    while let [byte, others @ ..] = rest {
        count += (*byte & 0xC0 != 0x80) as usize;
        rest = others;
    }
    count
}

/// Whether `text` is not empty and has only ASCII letters, digits and the bytes of `extra`.
pub(crate) const fn is_word(text: &str, extra: &str) -> bool {
    let mut rest = text.as_bytes();
    while let [byte, others @ ..] = rest {
        if !byte.is_ascii_alphanumeric() && find(extra, *byte).is_none() {
            return false;
        }
        rest = others;
    }
    !text.is_empty()
}

/// `text` before and after the first ASCII `separator`.
pub(crate) const fn split(text: &str, separator: u8) -> (&str, Option<&str>) {
    match find(text, separator) {
        Some(at) => (text.split_at(at).0, Some(text.split_at(at + 1).1)),
        None => (text, None),
    }
}

const fn find(text: &str, byte: u8) -> Option<usize> {
    let mut index = 0;
    while index < text.len() {
        if text.as_bytes()[index] == byte {
            return Some(index);
        }
        index += 1;
    }
    None
}
