//! What is wrong with a value, in words that let a model mend it in one retry.

use std::collections::HashSet;
use std::fmt::{self, Display, Write};

use super::bounds::{Length, decoded_len};
use super::describe::describe;
use super::text::Writer;
use super::tree::{Kind, Select, Shape};
use crate::json::{Json, Node};

/// With these bounds a whole report stays under 4,000 characters.
const MAX_LISTED: usize = 20;
const MAX_LINE: usize = 600;
const MAX_REPORT: usize = 3700;
const MAX_ECHO: usize = 60;
const MAX_PATH: usize = 200;

/// Where a value is. It lives on the validator's stack, and becomes text only on a fault.
#[derive(Clone, Copy)]
pub(super) struct Path<'p> {
    parent: Option<&'p Path<'p>>,
    step: Step<'p>,
    /// Within a secret nothing that the caller wrote is echoed, keys included.
    pub secret: bool,
}

#[derive(Debug)]
pub(crate) enum Invalid {
    Faults(Faults),
    /// The value was not judged, since the server has no memory for it just now.
    Busy,
}

#[derive(Clone, Copy)]
pub(super) enum Step<'p> {
    Root,
    /// A key that the schema declares.
    Field(&'p str),
    /// A key that the caller chose.
    Key(&'p str),
    Index(usize),
}

impl<'p> Path<'p> {
    pub const ROOT: Self = Self { parent: None, step: Step::Root, secret: false };

    #[inline]
    pub fn to(&'p self, step: Step<'p>) -> Self {
        Self { parent: Some(self), step, secret: self.secret }
    }

    pub fn is_root(&self) -> bool {
        self.parent.is_none()
    }

    /// The declared top-level argument that this path is within.
    fn argument(&self) -> Option<&str> {
        match (self.parent?.step, self.step) {
            (Step::Root, Step::Field(key)) => Some(key),
            _ => self.parent?.argument(),
        }
    }

    fn write(&self, out: &mut String) -> fmt::Result {
        self.parent.map_or(Ok(()), |parent| parent.write(out))?;
        let dot = if out.is_empty() { "" } else { "." };
        match self.step {
            Step::Root => Ok(()),
            Step::Field(key) => write!(out, "{dot}{key}"),
            Step::Key(_) if self.secret => write!(out, "{dot}*"),
            Step::Key(key) if key.len() <= MAX_ECHO && super::text::is_word(key, "_-") => {
                write!(out, "{dot}{key}")
            }
            Step::Key(key) => write!(out, "[{}]", Quoted(key)),
            Step::Index(index) => write!(out, "[{index}]"),
        }
    }
}

/// Every fault of one call: all are counted, and the first are listed.
#[derive(Debug, Default)]
pub(crate) struct Faults {
    pub(super) count: usize,
    listed: usize,
    lines: String,
    /// The declared argument that was first at fault.
    pub argument: Option<String>,
}

impl Faults {
    /// Adds a fault, and words it only if there is room to list it.
    pub(super) fn add(&mut self, at: &Path<'_>, problem: impl FnOnce() -> String) {
        self.count += 1;
        if self.listed + 1 != self.count || self.listed == MAX_LISTED {
            return;
        }
        if self.argument.is_none() {
            self.argument = at.argument().map(Into::into);
        }
        let mut path = String::new();
        let _ = at.write(&mut path);
        let path = if path.is_empty() { "arguments" } else { &path };
        let problem = problem();
        let path = Clipped(path, MAX_PATH);
        let problem = Clipped(&problem, MAX_LINE);
        let before = self.lines.len();
        self.lines.reserve(128);
        let _ = write!(self.lines, "\n- {path}: {problem}");
        if self.lines.len() > MAX_REPORT {
            self.lines.truncate(before);
        } else {
            self.listed += 1;
        }
    }

    /// Adds a fault for the argument, or for each of its items, that is not among the `allowed`.
    pub fn add_unlisted(&mut self, key: &str, sent: Json<'_>, allowed: &[String]) {
        let root = Path::ROOT;
        let argument = root.to(Step::Field(key));
        let known: HashSet<&str> = allowed.iter().map(String::as_str).collect();
        let items =
            sent.items().enumerate().map(|(index, item)| (argument.to(Step::Index(index)), item));
        for (at, value) in items.chain([(argument, sent)]) {
            if value.as_str().is_some_and(|text| !known.contains(text)) {
                self.add(&at, || unlisted(value, allowed));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The report, with what to do once the faults are mended: "call search again".
    pub fn report(&self, then: impl Display) -> String {
        let Self { count, lines, .. } = self;
        let (problems, them) = if *count == 1 { ("problem", "it") } else { ("problems", "them") };
        let mut report = String::with_capacity(lines.len() + 128);
        let _ = write!(report, "{count} {problems}. Fix {them} and {then}.{lines}");
        if self.listed < *count {
            let _ = write!(report, "\n- and {} more", count - self.listed);
        }
        report
    }
}

/// The kind of value that was wanted, which decides the advice on a string that came.
pub(super) enum Wanted<'a> {
    Text(Length),
    Base64,
    Name(Vec<&'a str>),
    Number,
    Boolean,
    Other,
}

pub(super) const REPEATED_KEY: &str = "this key was sent twice; send it once";

pub(super) fn repeated_item(first: usize) -> String {
    format!("repeats item {first}; each item must be different")
}

pub(super) fn unknown_key<'a>(key: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    let suggestion = did_you_mean(key, known.clone());
    if !suggestion.is_empty() {
        return format!("unknown key{suggestion}");
    }
    let keys: Vec<_> = known.map(|key| Quoted(key).to_string()).collect();
    match keys.as_slice() {
        [] => "unknown key; no keys are taken here".into(),
        keys => format!("unknown key; the keys here are {}", keys.join(", ")),
    }
}

fn unlisted(sent: Json<'_>, allowed: &[String]) -> String {
    if allowed.is_empty() {
        return "no value is allowed here at present".into();
    }
    let expected = phrase(|out| {
        out.put(if allowed.len() > 1 { "one of " } else { "" });
        for (index, value) in allowed.iter().enumerate().take(100) {
            out.put(if index > 0 { ", " } else { "" });
            out.put(&Quoted(value).to_string());
        }
    });
    unexpected(&expected, &Wanted::Name(allowed.iter().map(String::as_str).collect()), sent, false)
}

pub(super) fn mismatch(shape: &Shape, json: Json<'_>, secret: bool) -> String {
    let wanted = match shape.kind {
        Kind::Text(text) if text.base64 => Wanted::Base64,
        Kind::Text(text) => Wanted::Text(text.length),
        Kind::Choice(variants) => Wanted::Name(variants.iter().map(|it| it.name).collect()),
        Kind::Integer(_) | Kind::Float(_) => Wanted::Number,
        Kind::Bool => Wanted::Boolean,
        _ => Wanted::Other,
    };
    // A container sent as a string would show the secrets inside it.
    unexpected(&expectation(shape, Some(json)), &wanted, json, secret || shape.may_hold_secret())
}

/// "expected an integer from 1 to 99, got 120", with advice where the slip is a common one.
pub(super) fn unexpected(
    expected: &str,
    wanted: &Wanted<'_>,
    json: Json<'_>,
    secret: bool,
) -> String {
    let mut out = String::with_capacity(128);
    out.extend(["expected ", expected, ", got "]);
    let _ = match json.node() {
        Node::Null => write!(out, "null"),
        Node::Array(extent) => write!(out, "an array of {}", Count(extent.len, "item")),
        Node::Object(extent) => write!(out, "an object of {}", Count(extent.len, "key")),
        Node::Text(_) if secret => write!(out, "a string that is not shown"),
        _ if secret => write!(out, "a value that is not shown"),
        Node::Text(text) => write!(out, "{}{}", Quoted(text), advice(wanted, text)),
        _ => write!(out, "{}", serde_json::to_string(&json).unwrap_or_default()),
    };
    if let (Wanted::Text(_), Some(_)) = (wanted, json.as_float()) {
        out.push_str("; put it in quotes");
    }
    out
}

fn advice(wanted: &Wanted<'_>, text: &str) -> String {
    let start = text.trim_start().bytes().next();
    match wanted {
        Wanted::Text(length) if !length.allows_text(text) => {
            format!(" ({})", Count(text.chars().count(), "character"))
        }
        Wanted::Text(_) => String::new(),
        Wanted::Base64 => match decoded_len(text) {
            Some(len) => format!(" ({})", Count(len, "byte")),
            None => "; use only A-Z, a-z, 0-9, `+` and `/`, with no line breaks or `data:` prefix"
                .into(),
        },
        Wanted::Name(names) => did_you_mean(text, names.iter().copied()),
        _ if start.is_none() => "; leave the key out if there is no value".into(),
        Wanted::Number if text.parse::<serde_json::Number>().is_ok() => {
            format!("; send {} without quotes", Clipped(text, MAX_ECHO))
        }
        Wanted::Boolean if matches!(text, "true" | "false") => {
            format!("; send {text} without quotes")
        }
        _ if matches!(start, Some(b'[' | b'{')) => {
            "; send the JSON itself, not a string of it".into()
        }
        _ => String::new(),
    }
}

/// What a shape takes. A number that `came` may have broken a limit of the Rust type itself.
pub(super) fn expectation(shape: &Shape, came: Option<Json<'_>>) -> String {
    let shape = shape.resolved();
    let beyond_stated = match (shape.kind, came.and_then(Json::as_float)) {
        (Kind::Union { select: Select::First, variants }, _) => {
            let mut each: Vec<_> = variants.iter().map(|v| expectation(v.shape, None)).collect();
            each.dedup();
            return each.join(" or ");
        }
        (Kind::Integer(_), Some(number)) => number.fract() == 0.0,
        (Kind::Float(float), Some(number)) => number.abs() > float.capacity,
        _ => false,
    };
    phrase(|out| describe(shape, beyond_stated, out))
}

/// Runs a const writer. A long phrase is cut early, to leave room for what came.
pub(super) fn phrase(write: impl FnOnce(&mut Writer<'_>)) -> String {
    let mut buffer = [0; 400];
    let mut out = Writer::plain(&mut buffer);
    write(&mut out);
    let cut = if out.len() > out.written().len() { "…" } else { "" };
    [out.written(), cut].concat()
}

/// `; did you mean "note"?`, or nothing if no name is near.
pub(crate) fn did_you_mean<'a>(given: &str, names: impl Iterator<Item = &'a str>) -> String {
    // Case and separators are the commonest slips, so they do not count as distance.
    let bare = |name: &str| name.to_lowercase().replace(['_', '-', ' ', '.'], "");
    if given.len() > 128 {
        return String::new();
    }
    let given = bare(given);
    let near = names.filter_map(|name| {
        let candidate = bare(name);
        let distance = strsim::osa_distance(&given, &candidate);
        let short = given.len().min(candidate.len());
        let long = given.len().max(candidate.len());
        let overlaps = short >= 3 && (candidate.contains(&given) || given.contains(&candidate));
        (distance * 3 <= long || overlaps).then_some((distance, name))
    });
    near.min_by_key(|(distance, _)| *distance)
        .map_or_else(String::new, |(_, name)| format!("; did you mean {}?", Quoted(name)))
}

/// A caller's text as a JSON string, so that it cannot pose as a line of the report.
pub(crate) struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde_json::Value::from(Clipped(self.0, MAX_ECHO).to_string()).fmt(f)
    }
}

/// At most this many bytes of a text.
struct Clipped<'a>(&'a str, usize);

impl Display for Clipped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = self.0.floor_char_boundary(self.1);
        f.write_str(&self.0[..end])?;
        f.write_str(if end < self.0.len() { "…" } else { "" })
    }
}

struct Count(usize, &'static str);

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.0, self.1, if self.0 == 1 { "" } else { "s" })
    }
}

pub(super) const ADVICE_FOR_SERDE: &str = "give serde a default that fits, or make it an `Option`";

pub(super) fn broken_default(key: &str, advice: &str) -> String {
    format!("the default of `{key}` breaks that value's own rules; {advice}")
}
