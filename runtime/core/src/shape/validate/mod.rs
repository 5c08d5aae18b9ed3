//! The one validator. It walks a value against a shape, and writes a normalised copy: defaults
//! filled in, aliases resolved, `3.0` as `3`, text trimmed. serde then builds from that copy.

mod mixed;
mod object;
mod overlap;
mod union;

use std::collections::HashMap;

use super::bounds::{Length, MAX_QUOTED_DEPTH, Pattern, Text, canonical_base64, decoded_len};
use super::check::Refusal;
use super::fault::{Faults, Invalid, Path, REPEATED_KEY, Step, mismatch, repeated_item};
use super::input::Input;
use super::meter::{self, Budget, Excess, Meter};
use super::null::Null;
use super::tree::{Kind, Select, Shape, Variant};
use crate::json::{self, Json, Node, Tape};

#[derive(Clone, Copy, Default)]
pub(crate) struct Options<'o> {
    /// Read a string as the number, boolean, array or object that it spells.
    pub lenient: bool,
    /// Top-level keys that hosts add on their own.
    pub ignored_keys: &'o [String],
    /// For a default, whose parts cannot all be told: null fits any shape.
    pub null_is_unknown: bool,
    pub budget: Option<&'o dyn Budget>,
}

impl Options<'_> {
    fn ignores(&self, key: &str) -> bool {
        self.ignored_keys.iter().any(|ignored| ignored == key)
    }
}

pub(crate) fn validate<'a>(
    shape: &Shape,
    json: Json<'a>,
    options: Options<'_>,
) -> Result<Tape<'a>, Invalid> {
    Validator::new(json, options, None).run(shape)
}

impl Input {
    pub fn validate<'a>(&self, json: Json<'a>, options: Options<'_>) -> Result<Tape<'a>, Invalid> {
        Validator::new(json, options, Some(self)).run(self.declared)
    }
}

/// Whether a union's variant is being tried. Faults are then not worded.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trial {
    No,
    Fitting,
    /// The length of the output at the first fault. The walk goes on, because serde, which knows
    /// no rules and passes over unknown keys, will too, and the fuel must bound its work as well.
    FailedAt(usize),
    /// The same, once there is a fault at which serde also gives up.
    StoppedAt(usize),
}

struct Validator<'a, 'o> {
    out: Tape<'a>,
    faults: Faults,
    options: Options<'o>,
    root: Json<'a>,
    trial: Trial,
    /// What the root is the arguments of.
    input: Option<&'o Input>,
    meter: Meter<'o>,
    /// How many strings of JSON the value is inside.
    depth: usize,
}

impl<'a, 'o> Validator<'a, 'o> {
    fn new(root: Json<'a>, options: Options<'o>, input: Option<&'o Input>) -> Self {
        Self {
            out: Tape(Vec::with_capacity(root.size() + (root.size() / 2).min(1 << 14) + 4)),
            faults: Faults::default(),
            options,
            root,
            trial: Trial::No,
            input,
            meter: Meter::new(root, options.budget),
            depth: 0,
        }
    }

    fn run(mut self, shape: &Shape) -> Result<Tape<'a>, Invalid> {
        self.value(shape, self.root, &Path::ROOT);
        if self.faults.count == 0 {
            self.meter.reserve();
        }
        let problem = match self.meter.excess() {
            None if self.faults.count == 0 => return Ok(self.out),
            None => return Err(Invalid::Faults(self.faults)),
            Some(Excess::Busy) => return Err(Invalid::Busy),
            Some(Excess::Work) => "too many alternatives to try; nest less deeply",
            Some(Excess::Memory) => "too large to hold in memory; send less, or nest less deeply",
        };
        let mut faults = Faults::default();
        faults.add(&Path::ROOT, || problem.into());
        Err(Invalid::Faults(faults))
    }

    /// Whether a part of the value cannot be told, so that nothing can be said of the whole.
    fn is_partly_unknown(&self, json: Json<'_>) -> bool {
        self.options.null_is_unknown && json.holds_null()
    }

    /// Writes exactly one value to the output, also where there is a fault.
    #[inline]
    fn value(&mut self, shape: &Shape, json: Json<'a>, at: &Path<'_>) {
        if self.trial != Trial::No && !self.may_try(json) {
            return self.out.push(Node::Null);
        }
        match scalar(shape, json) {
            Some(node) if shape.checks[0].is_none() => self.out.push(node),
            scalar => self.other_value(shape, scalar, json, at),
        }
    }

    /// Anything but a valid scalar without checks, which is what most values are.
    #[inline(never)]
    fn other_value(
        &mut self,
        shape: &Shape,
        scalar: Option<Node<'a>>,
        json: Json<'a>,
        at: &Path<'_>,
    ) {
        if json.is_null() && (shape.nullable || self.options.null_is_unknown) {
            return self.out.push(if shape.null == Null::Nested {
                Node::Cleared
            } else {
                Node::Null
            });
        }
        let start = self.out.0.len();
        let faults_before = self.faults.count;
        let mut inside = *at;
        inside.secret |= shape.secret;
        let fits = scalar.map(|node| self.out.push(node)).is_some()
            || self.fits_composite(shape, json, &inside)
            || self.fits_unquoted(shape, json, &inside);
        if !fits {
            self.fault(at, || mismatch(shape, json, inside.secret));
            self.stop_where_serde_would(shape, json);
            self.out.0.truncate(start);
            self.out.push(Node::Null);
        } else if shape.checks[0].is_some()
            && self.is_clean_since(faults_before)
            && !self.is_partly_unknown(json)
        {
            self.run_checks(shape, start, &inside);
        }
    }

    /// False if the value itself is wrong. Faults further in are recorded on the way.
    fn fits_composite(&mut self, shape: &Shape, json: Json<'a>, at: &Path<'_>) -> bool {
        let faults_before = self.faults.count;
        match (&shape.kind, json.node()) {
            _ if self.meter.excess().is_some() => self.out.push(Node::Null),
            (Kind::Object { .. }, Node::Object(_)) => self.object(shape, json, at),
            (Kind::List { item, length, unique }, Node::Array(extent)) => {
                self.count(shape, *length, extent.len, json, at);
                self.list(item, *unique, json, at, faults_before);
            }
            (Kind::Map { key, value, length }, Node::Object(extent)) => {
                self.count(shape, *length, extent.len, json, at);
                self.map(key, value, json, at, faults_before);
            }
            (Kind::Union { select, variants }, _) => {
                // Which variant was meant is unclear, so any part might be the secret one.
                let mut at = *at;
                at.secret |= matches!(select, Select::First) && shape.may_hold_secret();
                return self.union(*select, variants, json, &at);
            }
            (Kind::Supplied(index), _) => {
                let mixed = self.input.and_then(|input| input.mixed.as_ref());
                let Some(mixed) = mixed else { return false };
                self.supplied(&mixed.named[*index], json, at);
            }
            (Kind::Link { target, .. }, _) => {
                self.meter.weigh(target().size);
                self.value(target(), json, at);
            }
            (Kind::Any, Node::Array(_)) => self.list(&Shape::ANY, false, json, at, faults_before),
            (Kind::Any, Node::Object(_)) => {
                self.map(&Shape::TEXT, &Shape::ANY, json, at, faults_before);
            }
            (Kind::Any, Node::Text(text)) => {
                self.meter.weigh(meter::ALLOCATION);
                self.out.push_text(text);
            }
            (Kind::Any, scalar) => self.out.push(scalar.clone()),
            _ => return false,
        }
        true
    }

    fn count(&mut self, shape: &Shape, length: Length, len: usize, json: Json<'_>, at: &Path<'_>) {
        if !length.allows(len) {
            self.fault(at, || mismatch(shape, json, at.secret));
        }
    }

    fn list(
        &mut self,
        item: &Shape,
        unique: bool,
        json: Json<'a>,
        at: &Path<'_>,
        faults_before: usize,
    ) {
        let start = self.out.open();
        let mut len = 0;
        if json.size() > 1 {
            self.meter.weigh(json.len().max(meter::LEAST_ITEMS) * item.size);
        }
        if unique {
            // The table of what was seen, and a set's own.
            self.meter.weigh(json.len() * 3 * meter::VALUE);
        }
        let mut seen = (unique && self.meter.excess().is_none()).then(HashMap::new);
        for (index, value) in json.items().enumerate() {
            let at = at.to(Step::Index(index));
            let item_start = self.out.0.len();
            let before_item = self.faults.count;
            self.value(item, value, &at);
            len += 1;
            if let Some(seen) = &mut seen
                && self.is_clean_since(before_item)
                && !self.is_partly_unknown(value)
            {
                let first = *seen.entry(self.out.since(item_start).canonical()).or_insert(index);
                if first != index {
                    self.fault(&at, || repeated_item(first));
                }
            }
            self.forget_if_refused(item_start, faults_before);
        }
        self.out.close(start, Node::Array, len);
    }

    fn map(
        &mut self,
        key: &Shape,
        value: &Shape,
        json: Json<'a>,
        at: &Path<'_>,
        faults_before: usize,
    ) {
        let start = self.out.open();
        let mut len = 0;
        let mut parts = json.items();
        let mut at = *at;
        at.secret |= key.secret;
        self.weigh_members(json, key.size + value.size);
        while let (Some(name), Some(member)) = (parts.next(), parts.next()) {
            let at = at.to(Step::Key(name.as_str().unwrap_or_default()));
            self.value(key, name, &at);
            let value_start = self.out.0.len();
            self.value(value, member, &at);
            self.forget_if_refused(value_start, faults_before);
            len += 1;
        }
        self.out.close(start, Node::Object, len);
        self.refuse_repeats(start, &at);
    }

    /// A map keeps up to half of its room free.
    fn weigh_members(&mut self, json: Json<'_>, member_size: usize) {
        if json.size() > 1 {
            self.meter.weigh((2 * json.len()).max(meter::MAP_NODE) * member_size);
        }
    }

    /// Defaults can make an item far larger than it was sent. A refused container need not keep it.
    #[inline]
    fn forget_if_refused(&mut self, start: usize, faults_before: usize) {
        if self.faults.count > faults_before {
            self.out.0.truncate(start);
            self.out.push(Node::Null);
        }
    }

    /// Looks at the output, since `trim` and aliases can make two keys one.
    fn refuse_repeats(&mut self, start: usize, at: &Path<'_>) {
        if let Some(key) = self.out.since(start).repeated_key().map(str::to_owned) {
            self.fault(&at.to(Step::Key(&key)), || REPEATED_KEY.into());
        }
    }

    /// In lenient mode, reads a string as the JSON that it spells, and validates that in full.
    #[cold]
    fn fits_unquoted(&mut self, shape: &Shape, json: Json<'a>, at: &Path<'_>) -> bool {
        let wants_text = matches!(shape.kind, Kind::Text(_) | Kind::Choice(_));
        let Some(text) = json.as_str().filter(|_| self.options.lenient && !wants_text) else {
            return false;
        };
        let tape = match json::parse(text.as_bytes(), MAX_QUOTED_DEPTH) {
            Ok(tape) if self.depth < 2 && tape.root().as_str().is_none() => tape,
            _ => return false,
        };
        let mut inner = Validator {
            out: Tape::default(),
            faults: std::mem::take(&mut self.faults),
            root: tape.root(),
            meter: std::mem::take(&mut self.meter),
            depth: self.depth + 1,
            ..*self
        };
        inner.meter.weigh(2 * tape.root().size() * size_of::<Node<'_>>());
        // The caller runs the shape's own checks.
        inner.value(&Shape { checks: [None; 4], ..*shape }, tape.root(), at);
        self.faults = inner.faults;
        self.trial = inner.trial;
        self.meter = inner.meter;
        self.out.0.extend(inner.out.into_owned().0);
        true
    }

    fn run_checks(&mut self, shape: &Shape, start: usize, at: &Path<'_>) {
        if self.trial != Trial::No {
            self.meter.burn(self.out.0.len() - start);
        }
        if self.meter.excess().is_some() {
            return;
        }
        if let Some(problem) = refusal(shape, self.out.since(start), at.secret) {
            self.fault(at, || problem);
        }
    }

    fn is_clean_since(&self, faults_before: usize) -> bool {
        self.faults.count == faults_before && matches!(self.trial, Trial::No | Trial::Fitting)
    }

    #[cold]
    fn fault(&mut self, at: &Path<'_>, problem: impl FnOnce() -> String) {
        match self.trial {
            Trial::No => self.faults.add(at, problem),
            Trial::Fitting => self.trial = Trial::FailedAt(self.out.0.len()),
            Trial::FailedAt(_) | Trial::StoppedAt(_) => {}
        }
    }
}

/// The normalised value, if it is a scalar that fits the shape.
#[inline]
fn scalar<'a>(shape: &Shape, json: Json<'a>) -> Option<Node<'a>> {
    match (&shape.kind, json.node()) {
        (Kind::Text(rules), Node::Text(text)) => text_node(rules, text),
        (Kind::Integer(rules), _) => {
            json.as_integer().filter(|value| rules.allows(*value)).and_then(Node::integer)
        }
        (Kind::Float(rules), _) => {
            json.as_float().filter(|value| rules.allows(*value)).map(Node::Float)
        }
        (Kind::Bool, Node::Bool(value)) => Some(Node::Bool(*value)),
        (Kind::Null, Node::Null) => Some(Node::Null),
        (Kind::Choice(variants), Node::Text(name)) => {
            Variant::find(variants, name).map(|variant| Node::Text(variant.name.into()))
        }
        _ => None,
    }
}

#[inline]
fn text_node<'a>(rules: &Text, text: &'a str) -> Option<Node<'a>> {
    let text = if rules.trim { text.trim() } else { text };
    let has_length = if rules.base64 {
        decoded_len(text).is_some_and(|len| rules.length.allows(len))
    } else {
        rules.length.allows_text(text)
    };
    let valid = has_length
        && rules.format.is_none_or(|format| format.accepts(text))
        && rules.pattern.is_none_or(|pattern| pattern.is_match(text));
    valid.then(|| match rules.respell {
        Some(respell) => Node::Text(respell(text).into()),
        None if rules.base64 => Node::Text(canonical_base64(text)),
        None => Node::Text(text.into()),
    })
}

/// What the first failing check says of a valid value.
fn refusal(shape: &Shape, value: Json<'_>, secret: bool) -> Option<String> {
    let refusal = shape.checks.iter().flatten().find_map(|check| check(value).err())?;
    let secret = secret || shape.may_hold_secret();
    Some(match refusal {
        Refusal::Said(why) if secret && quotes(&why, value) => NOT_SHOWN.into(),
        Refusal::Unreadable(_) if secret => NOT_SHOWN.into(),
        Refusal::Said(why) | Refusal::Unreadable(why) => why.replace(char::is_control, " "),
    })
}

const NOT_SHOWN: &str = "this value is not accepted; the reason would show a secret";

/// Whether a message repeats any part of a value, plainly or as `{:?}` writes it.
fn quotes(message: &str, value: Json<'_>) -> bool {
    match value.node() {
        Node::Array(_) => value.items().any(|item| quotes(message, item)),
        Node::Object(_) => value.members().any(|(_, member)| quotes(message, member)),
        // Shorter text turns up in messages by chance, and gives little away.
        Node::Text(text) => {
            text.len() > 2
                && (message.contains(&**text) || message.contains(&text.escape_debug().to_string()))
        }
        _ => value.as_integer().is_some_and(|n| n.abs() > 99 && message.contains(&n.to_string())),
    }
}

impl Pattern {
    fn is_match(self, text: &str) -> bool {
        let compile =
            || toolcast_formats::Pattern::new(self.source).expect("checked when declared");
        self.compiled.get_or_init(compile).is_match(text)
    }
}
