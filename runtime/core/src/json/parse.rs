//! Lays what `serde_json` parses onto a tape.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::tape::{Node, Tape};

#[derive(Debug)]
pub(crate) enum ParseError {
    Malformed(String),
    TooDeep(usize),
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed(cause) => write!(f, "The message is not valid JSON: {cause}."),
            Self::TooDeep(limit) => write!(f, "The message is nested more than {limit} deep."),
        }
    }
}

/// Parses one document whose arrays and objects nest at most `max_depth` deep.
pub(crate) fn parse(bytes: &[u8], max_depth: usize) -> Result<Tape<'_>, ParseError> {
    let text = str::from_utf8(bytes).map_err(|error| ParseError::Malformed(error.to_string()))?;
    parse_text(text, max_depth).or_else(|error| match without_lone_surrogates(text) {
        Some(mended) => parse_text(&mended, max_depth).map(Tape::into_owned),
        None => Err(error),
    })
}

/// About the most nodes that a text can make, and exactly so if it is long.
pub(crate) fn most_nodes(text: &[u8]) -> usize {
    if text.len() < 512 {
        return 40;
    }
    // Each value but the first follows one of these. Counting in bytes lets the compiler vectorise.
    #[expect(clippy::needless_bitwise_bool, reason = "a branch would stop that")]
    let in_chunk = |chunk: &[u8]| {
        chunk
            .iter()
            .map(|byte| u8::from(matches!(byte, b',' | b':') | (byte | 0x20 == b'{')))
            .sum::<u8>()
    };
    let marks: usize = text.chunks(128).map(|chunk| usize::from(in_chunk(chunk))).sum();
    1 + marks.min(text.len() / 2)
}

impl Tape<'static> {
    /// The tape of a value that the server itself holds.
    pub fn of(value: &serde_json::Value) -> Self {
        let mut tape = Tape::default();
        let writer = Writer { tape: &mut tape, depth_left: usize::MAX };
        writer.deserialize(value).expect("the writer takes any value");
        tape.into_owned()
    }
}

fn parse_text(text: &str, max_depth: usize) -> Result<Tape<'_>, ParseError> {
    // RFC 8259 lets a parser ignore a byte order mark, which files saved on Windows often have.
    let mut source = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    source.disable_recursion_limit();
    let mut tape = Tape(Vec::with_capacity(most_nodes(text.as_bytes())));
    let parsed = Writer { tape: &mut tape, depth_left: max_depth }.deserialize(&mut source);
    match parsed.and_then(|()| source.end()) {
        Ok(()) => Ok(tape),
        // The writer takes any value, so its only complaint about data is the depth.
        Err(error) if error.is_data() => Err(ParseError::TooDeep(max_depth)),
        Err(error) => Err(ParseError::Malformed(error.to_string())),
    }
}

struct Writer<'t, 'a> {
    tape: &'t mut Tape<'a>,
    depth_left: usize,
}

impl<'a> Writer<'_, 'a> {
    #[inline]
    #[expect(clippy::unnecessary_wraps, reason = "it ends each visit")]
    fn push<E>(self, node: Node<'a>) -> Result<(), E> {
        self.tape.push(node);
        Ok(())
    }

    #[inline]
    fn descend<E: de::Error>(&mut self) -> Result<usize, E> {
        self.depth_left = self.depth_left.checked_sub(1).ok_or_else(|| E::custom("too deep"))?;
        Ok(self.tape.open())
    }

    #[inline]
    fn child(&mut self) -> Writer<'_, 'a> {
        Writer { tape: self.tape, depth_left: self.depth_left }
    }
}

impl<'a> DeserializeSeed<'a> for Writer<'_, 'a> {
    type Value = ();

    #[inline]
    fn deserialize<D: de::Deserializer<'a>>(self, source: D) -> Result<(), D::Error> {
        source.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Writer<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.push(Node::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.push(Node::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.push(Node::Negative(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.push(Node::Unsigned(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.push(Node::Float(value))
    }

    #[inline]
    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<(), E> {
        self.push(Node::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.push(Node::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        let start = self.descend()?;
        let mut len = 0;
        while items.next_element_seed(self.child())?.is_some() {
            len += 1;
        }
        self.tape.close(start, Node::Array, len);
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<(), A::Error> {
        let start = self.descend()?;
        let mut len = 0;
        while members.next_key_seed(self.child())?.is_some() {
            members.next_value_seed(self.child())?;
            len += 1;
        }
        self.tape.close(start, Node::Object, len);
        if FLOATS_COME_WRAPPED {
            unwrap_float(self.tape, start);
        }
        Ok(())
    }
}

/// Any crate in a build can turn on `serde_json`'s `arbitrary_precision`, which keeps numbers as
/// text and hands a float to visitors as an object with one private key.
const FLOATS_COME_WRAPPED: bool = std::mem::needs_drop::<serde_json::Number>();

fn unwrap_float(tape: &mut Tape<'_>, start: usize) {
    if let [_, Node::Text(key), Node::Text(digits)] = &tape.0[start..]
        && key == "$serde_json::private::Number"
        && let Some(float) = digits.parse().ok().filter(|float: &f64| float.is_finite())
    {
        tape.0.truncate(start);
        tape.push(Node::Float(float));
    }
}

/// The text with each half of a surrogate pair as U+FFFD, or `None` if it has no such half.
/// JavaScript makes them whenever it cuts a string between the two.
fn without_lone_surrogates(text: &str) -> Option<String> {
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
