//! Where toolcast deliberately differs from JSON Schema's verdict, as it does for any other input.
//!
//! Several rules may apply to one value, so this walk carries all of them, with one variant of
//! each union. It writes the copy that serde builds from.

use super::judge::{Judge, Misfit, Verdict, closest, tagged};
use super::number::{Limit, Number};
use super::rule::{Id, Origin, Rule, Schema, Types, Union};
use crate::json::{self, Json, Node, Tape};
use crate::shape::bounds::{MAX_QUOTED_DEPTH, SAFE_INTEGER};
use crate::shape::fault::{
    ADVICE_FOR_SERDE, Faults, Path, REPEATED_KEY, Step, broken_default, unknown_key,
};
use crate::shape::meter::Meter;
use crate::shape::null::Null;

const ROOT: [Applied; 1] = [Applied { id: Schema::ROOT, describes: true }];

/// Adds the value's faults, and writes exactly one value to `out`.
pub(in crate::shape) fn validate<'a>(
    schema: &Schema,
    json: Json<'a>,
    at: &Path<'_>,
    lenient: bool,
    (out, faults, meter): (&mut Tape<'a>, &mut Faults, &mut Meter<'_>),
) {
    let start = out.0.len();
    meter.allow_for_rules(schema.rules.len());
    meter.weigh_untyped(json);

    // Most values are valid as they come.
    let mut judge = Judge::new(schema, faults, meter);
    judge.set_trying(true);
    let mut walk = Walk::new(judge, out, Pass::Final);
    if walk.judge.fits(Schema::ROOT, json) && walk.value(&ROOT, json, at).is_ok() {
        return;
    }
    out.0.truncate(start);
    let usual = Pass::Mend { unquoting: if lenient { 2 } else { 0 } };
    let mut usual_faults = Faults::default();
    let valid = match schema.tolerance {
        None => mended(schema, json, at, usual, (faults, meter)),
        Some(tolerance) => match mended(schema, json, at, usual, (&mut usual_faults, meter)) {
            Ok(valid) if usual_faults.is_empty() => Ok(valid),
            _ => match tolerated(schema, json, at, (faults, meter)) {
                Ok(spelt) if faults.is_empty() && !(tolerance.takes)(spelt.root()) => {
                    mended(schema, json, at, usual, (faults, meter))
                }
                tolerated => tolerated,
            },
        },
    };
    match valid {
        Ok(valid) => out.0.extend(valid.0),
        Err(Misfit) => out.push(Node::Null),
    }
}

/// Judges the value as the schema spells it, and gives it as it was spelt. Only the type knows
/// what another spelling means.
fn tolerated(
    schema: &Schema,
    json: Json<'_>,
    at: &Path<'_>,
    (faults, meter): (&mut Faults, &mut Meter<'_>),
) -> Result<Tape<'static>, Misfit> {
    mended(schema, json, at, Pass::Respell, (faults, meter))?;
    let mut spelt = Tape::default();
    Walk::new(Judge::new(schema, &mut Faults::default(), meter), &mut spelt, Pass::Tolerate)
        .value(&ROOT, json, at)?;
    Ok(spelt.into_owned())
}

/// Mends the value, and then judges and normalises that.
fn mended(
    schema: &Schema,
    json: Json<'_>,
    at: &Path<'_>,
    pass: Pass,
    (faults, meter): (&mut Faults, &mut Meter<'_>),
) -> Result<Tape<'static>, Misfit> {
    meter.weigh(2 * json.size() * size_of::<Node<'_>>());
    let mut judge = Judge::new(schema, faults, meter);
    judge.set_trying(true);
    let mut mended = Tape::default();
    Walk::new(judge, &mut mended, pass).value(&ROOT, json, at)?;

    let mut valid = Tape::default();
    let mut walk = Walk::new(Judge::new(schema, faults, meter), &mut valid, Pass::Final);
    walk.judge.value(Schema::ROOT, mended.root(), at)?;
    walk.value(&ROOT, mended.root(), at)?;
    Ok(valid.into_owned())
}

/// A given default that breaks its own rules is dropped. serde would still fill in one that came
/// from schemars, so that is a mistake.
pub(super) fn check_defaults(schema: &mut Schema) -> Result<(), String> {
    let properties = schema.rules.iter().flat_map(|rule| &rule.properties);
    let keys = properties.map(|(key, property)| (key.clone(), property.rule));
    let keys: Vec<_> = [("the parameter".into(), Schema::ROOT)].into_iter().chain(keys).collect();
    for (key, id) in keys {
        let Some((_, default)) = &schema[id].default else { continue };
        let mut faults = Faults::default();
        let mut meter = Meter::new(default.root(), None);
        meter.allow_for_rules(schema.rules.len());
        if Judge::new(schema, &mut faults, &mut meter).fits(id, default.root()) {
            continue;
        }
        // schemars shows a default as it is serialized, which may be in another form.
        let is_comparable = schema.types(id).overlaps(Types::of(default.root()));
        if schema.origin == Origin::Schemars && is_comparable {
            return Err(broken_default(&key, ADVICE_FOR_SERDE));
        }
        schema.rules[id].default = None;
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    /// Drops a null that stands for absence, and in lenient mode reads strings as what they spell.
    /// `unquoting` is how many strings within strings may still be read so.
    Mend { unquoting: u8 },
    /// Spells a value as the schema does: an alias as its name, an item as a list of one, and a
    /// string as the number or boolean in it.
    Respell,
    /// Drops what `Respell` does and writes `3.0` as `3`, but leaves other spellings as they are.
    Tolerate,
    /// Refuses unknown keys and unsafe integers, fills in defaults, and writes `3.0` as `3`.
    Final,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Applied {
    id: Id,
    /// A rule under `if` or `then` only tests or narrows, so its properties close no object.
    describes: bool,
}

/// The rules that apply to one value, and the unions among them that still need a variant.
#[derive(Clone, Default)]
struct Applying<'j> {
    rules: Vec<Applied>,
    open_unions: Vec<(&'j Union, bool)>,
}

struct Walk<'j, 'b, 'w, 'a> {
    judge: Judge<'j, 'b>,
    out: &'w mut Tape<'a>,
    pass: Pass,
    /// How often serde reads the value, since it tries each enclosing untagged variant in turn.
    readings: usize,
}

impl<'j, 'b, 'w, 'a> Walk<'j, 'b, 'w, 'a> {
    fn new(judge: Judge<'j, 'b>, out: &'w mut Tape<'a>, pass: Pass) -> Self {
        Self { judge, out, pass, readings: 1 }
    }

    fn value(&mut self, rules: &[Applied], json: Json<'a>, at: &Path<'_>) -> Verdict {
        if self.pass == Pass::Respell
            && let Some(verdict) = self.respelt(rules, json, at)
        {
            return verdict;
        }
        if self.copies(json) || (self.pass == Pass::Tolerate && !self.has_type(rules, json)) {
            self.out.push_value(json);
            return Ok(());
        }
        if let Some(text) = json.as_str() {
            return self.unquoted(rules, json, text, at);
        }
        let mut applying = Applying::default();
        for rule in rules {
            self.apply(*rule, json, &mut applying)?;
        }
        self.choose(applying, json, at)
    }

    fn has_type(&self, rules: &[Applied], json: Json<'_>) -> bool {
        rules.iter().all(|rule| self.judge.schema.types(rule.id).overlaps(Types::of(json)))
    }

    /// Whether the value is written as it came, whatever its rules.
    fn copies(&self, json: Json<'_>) -> bool {
        match (json.node(), self.pass) {
            (Node::Array(_) | Node::Object(_), _) => false,
            (Node::Text(_), pass) => !matches!(pass, Pass::Mend { unquoting: 1.. }),
            (Node::Float(float), Pass::Final | Pass::Tolerate) => float.fract() != 0.0,
            (_, Pass::Final) => json.as_integer().is_none_or(|whole| whole.abs() <= SAFE_INTEGER),
            _ => true,
        }
    }

    fn apply(&mut self, applied: Applied, json: Json<'_>, to: &mut Applying<'j>) -> Verdict {
        if to.rules.contains(&applied) {
            return Ok(());
        }
        self.judge.burn(1)?;
        let schema = self.judge.schema;
        let rule = &schema[applied.id];
        to.rules.push(applied);
        to.open_unions.extend(rule.unions.iter().map(|union| (union, applied.describes)));
        for &id in &rule.all_of {
            self.apply(Applied { id, ..applied }, json, to)?;
        }
        let test = rule.condition.as_ref().map(|condition| condition.test);
        for id in self.judge.consequences(rule, json).into_iter().chain(test) {
            self.apply(Applied { id, describes: false }, json, to)?;
        }
        Ok(())
    }

    /// Takes for each union the first variant that fits and leaves no key unknown.
    fn choose(&mut self, mut applying: Applying<'j>, json: Json<'a>, at: &Path<'_>) -> Verdict {
        let Some((union, describes)) = applying.open_unions.pop() else {
            return self.write(&applying.rules, json, at);
        };
        let fitting: Vec<_> = match union.tag {
            Some(_) => tagged(union, json).into_iter().collect(),
            None => {
                union.variants.iter().copied().filter(|id| self.judge.fits(*id, json)).collect()
            }
        };
        if self.pass == Pass::Final && fitting.len() > 1 {
            let start = self.out.0.len();
            for &id in &fitting {
                let was_trying = self.judge.set_trying(true);
                let verdict =
                    self.variant(union, Applied { id, describes }, applying.clone(), json, at);
                self.judge.set_trying(was_trying);
                if verdict.is_ok() {
                    return verdict;
                }
                self.out.0.truncate(start);
            }
        }
        let likeliest = || closest(self.judge.schema, union, json);
        let chosen = match self.pass {
            Pass::Final if fitting.len() == 1 => None,
            Pass::Final => likeliest().filter(|id| fitting.is_empty() || fitting.contains(id)),
            _ => likeliest(),
        };
        if let Some(id) = chosen.or(fitting.first().copied()) {
            return self.variant(union, Applied { id, describes }, applying, json, at);
        }
        // The judge has said that none fits. Which keys are unknown depends on the variant.
        for rule in &mut applying.rules {
            rule.describes = false;
        }
        self.choose(applying, json, at)
    }

    fn variant(
        &mut self,
        union: &Union,
        variant: Applied,
        mut applying: Applying<'j>,
        json: Json<'a>,
        at: &Path<'_>,
    ) -> Verdict {
        let schema = self.judge.schema;
        let readings = self.readings;
        let is_option =
            matches!(union.variants[..], [_, last] if schema[last].types == Types::NULL);
        if self.pass == Pass::Final && schema.origin == Origin::Schemars && !is_option {
            self.judge.meter.weigh_copy(json);
            let earlier = union.variants.iter().take_while(|id| **id != variant.id);
            let tried =
                earlier.filter(|id| !union.exclusive && descends(schema, **id, json)).count();
            self.readings = readings.saturating_mul(1 + tried);
        }
        self.apply(variant, json, &mut applying)?;
        let verdict = self.choose(applying, json, at);
        self.readings = readings;
        verdict
    }

    fn write(&mut self, rules: &[Applied], json: Json<'a>, at: &Path<'_>) -> Verdict {
        self.judge.burn(self.readings.saturating_mul(1 + json.len()))?;
        match json.node() {
            Node::Array(_) => self.items(rules, json, at),
            Node::Object(_) => self.members(rules, json, at),
            _ => self.whole_number(rules, json, at),
        }
    }

    /// Each rule that `within` finds in the rules of a container.
    fn inner<I: IntoIterator<Item = Id>>(
        &self,
        rules: &[Applied],
        found: &mut Vec<Applied>,
        within: impl Fn(&'j Rule) -> I,
    ) {
        let schema = self.judge.schema;
        found.clear();
        for &Applied { id, describes } in rules {
            found.extend(within(&schema[id]).into_iter().map(|id| Applied { id, describes }));
        }
    }

    fn items(&mut self, rules: &[Applied], json: Json<'a>, at: &Path<'_>) -> Verdict {
        let start = self.out.open();
        let mut inner = Vec::new();
        let mut len = 0;
        for item in json.items() {
            self.inner(rules, &mut inner, |rule| rule.rule_of_item(len));
            self.value(&inner, item, &at.to(Step::Index(len)))?;
            len += 1;
        }
        self.out.close(start, Node::Array, len);
        Ok(())
    }

    fn members(&mut self, rules: &[Applied], json: Json<'a>, at: &Path<'_>) -> Verdict {
        let schema = self.judge.schema;
        let each = || rules.iter().map(|applied| &schema[applied.id]);
        let is_final = self.pass == Pass::Final;
        let is_closed = rules.iter().any(|applied| applied.describes && schema[applied.id].closed);
        if is_final && let Some(key) = json.repeated_key() {
            self.judge.fault(&at.to(Step::Key(key)), || REPEATED_KEY.into())?;
        }
        let start = self.out.open();
        let mut inner = Vec::new();
        let mut len = 0;
        for (mut key, value) in json.members() {
            if matches!(self.pass, Pass::Respell | Pass::Tolerate) {
                key = each().find_map(|rule| rule.aliases.get(key).copied()).unwrap_or(key);
            }
            let property = each().find_map(|rule| rule.properties.get(key));
            let at = at.to(if property.is_some() { Step::Field(key) } else { Step::Key(key) });
            self.inner(rules, &mut inner, |rule| rule.rules_of(key));
            if is_final && is_closed && inner.is_empty() && !each().any(|rule| rule.knows(key)) {
                let keys = each().flat_map(|rule| rule.properties.keys()).map(String::as_str);
                self.judge.fault(&at, || unknown_key(key, keys))?;
            }
            if property.is_some()
                && self.means_absent(&inner, value)
                && !each().any(|rule| rule.required.iter().any(|required| required == key))
            {
                continue;
            }
            self.out.push_text(key);
            if value.is_null() && property.is_some_and(|property| property.null == Null::Nested) {
                self.out.push(Node::Cleared);
            } else {
                self.value(&inner, value, &at)?;
            }
            len += 1;
        }
        if is_final && schema.origin == Origin::Given {
            len += self.fill_defaults(rules, json)?;
        }
        self.out.close(start, Node::Object, len);
        Ok(())
    }

    fn means_absent(&mut self, rules: &[Applied], value: Json<'_>) -> bool {
        let unquoting = match self.pass {
            Pass::Mend { unquoting } => unquoting,
            Pass::Respell | Pass::Tolerate => 1,
            Pass::Final => return false,
        };
        let schema = self.judge.schema;
        let is_blank = unquoting > 0 && value.as_str() == Some("");
        (value.is_null() || (is_blank && !rules.iter().all(|rule| schema.takes_text(rule.id))))
            && !rules.iter().all(|rule| self.judge.fits(rule.id, value))
    }

    /// Writes the default of each key that was left out, and says how many there were.
    fn fill_defaults(&mut self, rules: &[Applied], json: Json<'_>) -> Result<usize, Misfit> {
        let schema = self.judge.schema;
        // The verdict has been given, and one more key could overturn it.
        if rules.iter().any(|applied| schema[applied.id].relates_keys()) {
            return Ok(0);
        }
        let described = rules.iter().filter(|applied| applied.describes);
        let mut filled = Vec::new();
        for (key, property) in described.flat_map(|applied| &schema[applied.id].properties) {
            if let Some((_, default)) = &schema[property.rule].default
                && json.member(key).is_none()
                && !filled.contains(&key)
            {
                self.out.push(Node::Text(key.clone().into()));
                self.out.0.extend_from_slice(&default.0);
                self.judge.meter.weigh_untyped(default.root());
                self.judge.meter.weigh(key.len() + 4 * size_of::<Node<'_>>());
                filled.push(key);
            }
        }
        self.judge.burn(filled.len())?;
        Ok(filled.len())
    }

    /// A whole number that is spelt as a float, or is more than JavaScript holds exactly.
    fn whole_number(&mut self, rules: &[Applied], json: Json<'a>, at: &Path<'_>) -> Verdict {
        let schema = self.judge.schema;
        let each = || rules.iter().map(|applied| &schema[applied.id]);
        let wants_integer = |rule: &Rule| rule.types.and(Types::NUMBER) == Types::INTEGER;
        if !each().any(wants_integer) {
            self.out.push_value(json);
            return Ok(());
        }
        let is_vouched_for = |whole: &i128| {
            let limit = |rule: &Rule| if *whole < 0 { rule.min } else { rule.max };
            let states_it = |rule: &Rule| rule.values.is_some() || limit(rule).is_some();
            whole.abs() <= SAFE_INTEGER || each().any(states_it)
        };
        let node = json.as_integer().filter(is_vouched_for).and_then(Node::integer);
        if node.is_none() {
            let safe = |whole| Some(Limit { number: Number::Whole(whole), exclusive: false });
            let rule = Rule {
                types: Types::INTEGER,
                min: each().find_map(|rule| rule.min).or(safe(-SAFE_INTEGER)),
                max: each().find_map(|rule| rule.max).or(safe(SAFE_INTEGER)),
                ..Rule::default()
            };
            let secret = at.secret || schema.holds_secret();
            let schema = Schema { rules: vec![rule], origin: schema.origin, tolerance: None };
            self.judge
                .fault(at, || super::wording::mismatch(&schema, Schema::ROOT, json, secret))?;
        }
        self.out.push(node.unwrap_or(Node::Null));
        Ok(())
    }

    /// Writes the value in the schema's own spelling, if it is in another.
    fn respelt(&mut self, rules: &[Applied], json: Json<'a>, at: &Path<'_>) -> Option<Verdict> {
        let schema = self.judge.schema;
        let family = || rules.iter().flat_map(|rule| schema.family(rule.id));
        let wanted = rules.iter().fold(Types::ALL, |types, rule| types.and(schema.types(rule.id)));
        if wanted.overlaps(Types::of(json)) || json.is_null() {
            let text = json.as_str()?;
            let name = family()
                .filter(|rule| rule.values.is_some())
                .find_map(|rule| rule.aliases.get(text))?;
            self.out.push_text(name);
        } else if wanted.overlaps(Types::ARRAY) {
            let items: Vec<_> = family()
                .filter_map(|rule| rule.items)
                .map(|id| Applied { id, describes: true })
                .collect();
            let start = self.out.open();
            // A list of itself would never get to an item.
            let is_nested = items.iter().any(|item| schema.types(item.id).overlaps(Types::ARRAY));
            let verdict = self.value(if is_nested { &[] } else { &items }, json, at);
            self.out.close(start, Node::Array, 1);
            return Some(verdict);
        } else {
            let scalar = json::parse(json.as_str()?.as_bytes(), 0).ok()?;
            self.out.0.extend(scalar.into_owned().0);
        }
        Some(Ok(()))
    }

    /// In lenient mode, reads a string as the JSON that it spells where no string is wanted.
    fn unquoted(
        &mut self,
        rules: &[Applied],
        json: Json<'a>,
        text: &str,
        at: &Path<'_>,
    ) -> Verdict {
        let schema = self.judge.schema;
        let takes_text = rules.iter().all(|rule| schema.types(rule.id).overlaps(Types::STRING));
        let spelt =
            (!takes_text).then(|| json::parse(text.as_bytes(), MAX_QUOTED_DEPTH).ok()).flatten();
        let spelt = spelt.filter(|spelt| spelt.root().as_str().is_none());
        let (Some(spelt), Pass::Mend { unquoting }) = (spelt, self.pass) else {
            self.out.push_value(json);
            return Ok(());
        };
        // The judge remembers values by their addresses, and this one is about to be dropped.
        let mut faults = Faults::default();
        self.judge.meter.weigh_untyped(spelt.root());
        let judge = Judge::new(schema, &mut faults, self.judge.meter);
        let mut mended = Tape::default();
        let pass = Pass::Mend { unquoting: unquoting - 1 };
        Walk::new(judge, &mut mended, pass).value(rules, spelt.root(), at)?;
        self.out.0.extend(mended.into_owned().0);
        Ok(())
    }
}

/// Whether serde, trying this untagged variant, goes on into a container within the value.
fn descends(schema: &Schema, variant: Id, json: Json<'_>) -> bool {
    let mut containers = json.members().filter(|(_, value)| value.size() > 1);
    containers
        .any(|(key, _)| schema.parts(variant).iter().any(|rule| rule.properties.contains_key(key)))
}
