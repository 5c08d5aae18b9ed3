//! The limits that a number, a text or a collection can have.

use std::borrow::Cow;
use std::sync::OnceLock;

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use toolcast_formats::Format;

/// The largest integer that a JavaScript host passes on without rounding it.
pub(super) const SAFE_INTEGER: i128 = (1 << 53) - 1;

/// How deep JSON inside a string may be nested, in lenient mode.
pub(super) const MAX_QUOTED_DEPTH: usize = 32;

#[derive(Clone, Copy)]
pub(crate) struct Integer {
    /// The limits that are enforced.
    pub min: i128,
    pub max: i128,
    /// Which of them an author chose, and so are worth a model's attention.
    pub stated: (bool, bool),
    /// What the Rust type can hold.
    pub capacity: (i128, i128),
    pub nonzero: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Float {
    pub min: Option<Number>,
    pub max: Option<Number>,
    /// The largest magnitude that the Rust type can hold.
    pub capacity: f64,
}

/// A limit or default. A float brings its text, because const code cannot format one.
#[derive(Clone, Copy)]
pub enum Number {
    Whole(i128),
    Float(f64, &'static str),
}

impl Number {
    #[expect(clippy::cast_precision_loss, reason = "it is compared with floats")]
    pub(crate) const fn value(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Float(float, _) => float,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Text {
    pub length: Length,
    pub pattern: Option<Pattern>,
    pub format: Option<Format>,
    pub trim: bool,
    /// The text is base64, and `length` counts the bytes that it stands for.
    pub base64: bool,
    /// Turns valid text into the spelling that the Rust type's `Deserialize` reads.
    pub respell: Option<fn(&str) -> String>,
}

impl Text {
    pub const ANY: Self = Self {
        length: Length::ANY,
        pattern: None,
        format: None,
        trim: false,
        base64: false,
        respell: None,
    };

    /// Whether every string is accepted.
    pub(super) const fn is_free(&self) -> bool {
        !self.length.is_limited() && self.pattern.is_none() && self.format.is_none() && !self.base64
    }

    /// The limits on its characters. Base64 may come with or without padding.
    pub(super) const fn characters(&self) -> Length {
        let Length { min, max } = self.length;
        if !self.base64 {
            return self.length;
        }
        Length { min: min.saturating_mul(4).div_ceil(3), max: max.div_ceil(3).saturating_mul(4) }
    }
}

#[derive(Clone, Copy)]
pub struct Pattern {
    pub source: &'static str,
    pub compiled: &'static Compiled,
}

/// Where a pattern is kept once it has been used.
pub type Compiled = OnceLock<toolcast_formats::Pattern>;

#[derive(Clone, Copy)]
pub(crate) struct Length {
    pub min: usize,
    pub max: usize,
}

impl Length {
    pub const ANY: Self = Self { min: 0, max: usize::MAX };

    pub const fn exactly(len: usize) -> Self {
        Self { min: len, max: len }
    }

    pub const fn is_limited(self) -> bool {
        self.min > 0 || self.max < usize::MAX
    }

    pub const fn allows(self, len: usize) -> bool {
        self.min <= len && len <= self.max
    }

    #[inline]
    pub fn allows_text(self, text: &str) -> bool {
        // A character takes one to four bytes, so the byte length usually settles it.
        let surely_fits = text.len() <= self.max && text.len().div_ceil(4) >= self.min;
        surely_fits || self.allows(text.chars().count())
    }
}

impl Default for Length {
    fn default() -> Self {
        Self::ANY
    }
}

/// It writes padding, and reads with or without it.
pub(crate) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// How many bytes the text stands for, if it is base64.
pub(crate) fn decoded_len(text: &str) -> Option<usize> {
    let digits = text.trim_end_matches('=');
    let is_padded_well =
        digits.len() == text.len() || digits.len().next_multiple_of(4) == text.len();
    // Without an early exit, so that the compiler vectorises it.
    #[expect(clippy::needless_bitwise_bool, reason = "a branch would stop that")]
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/');
    let all_are_digits = digits.bytes().fold(true, |all, byte| all & is_digit(byte));
    (all_are_digits && is_padded_well && digits.len() % 4 != 1).then_some(digits.len() * 3 / 4)
}

/// Valid base64 with its padding and without stray bits, so that equal bytes are equal text.
pub(super) fn canonical_base64(text: &str) -> Cow<'_, str> {
    let digits = text.trim_end_matches('=');
    let (groups, last) = digits.split_at(digits.len() / 4 * 4);
    let end = BASE64.encode(BASE64.decode(last).unwrap_or_default());
    if text[groups.len()..] == end { text.into() } else { [groups, &end].concat().into() }
}
