//! Enums that carry data.

use super::{Trial, Validator};
use crate::json::{Json, Node};
use crate::shape::describe::names;
use crate::shape::fault::{Path, Step, did_you_mean, mismatch, phrase};
use crate::shape::meter::Meter;
use crate::shape::{Kind, Select, Shape, Variant};

impl<'a> Validator<'a, '_> {
    pub(super) fn union(
        &mut self,
        select: Select,
        variants: &'static [Variant],
        json: Json<'a>,
        at: &Path<'_>,
    ) -> bool {
        if let Select::First = select {
            return self.first_fit(variants, json, at);
        }
        if !json.is_object() {
            return false;
        }
        match self.select(select, variants, json, at) {
            Some(variant) => self.value(variant.shape, json, at),
            None => self.out.push(Node::Null),
        }
        true
    }

    /// The variant that an object names. If it names none, that is a fault.
    pub(super) fn select(
        &mut self,
        select: Select,
        variants: &'static [Variant],
        json: Json<'a>,
        at: &Path<'_>,
    ) -> Option<&'static Variant> {
        let found = Variant::of(select, variants, json);
        let allowed = || phrase(|out| names(variants, out));
        match select {
            _ if found.is_some() => {}
            Select::Tag(tag) => self.fault(&at.to(Step::Field(tag)), || match json.get(tag) {
                Some(value) => mismatch(&Shape::choice(variants), value, at.secret),
                None => format!("missing; expected {}", allowed()),
            }),
            _ => self.fault(at, || {
                let key = json.members().next().map_or("", |(key, _)| key);
                let nearest = did_you_mean(key, variants.iter().map(|variant| variant.name));
                format!("expected {} as a key{nearest}", allowed())
            }),
        }
        found
    }

    /// Takes the first variant that fits. If none does, reports the faults of the one that got
    /// furthest, which is most likely the one that was meant.
    fn first_fit(&mut self, variants: &[Variant], json: Json<'a>, at: &Path<'_>) -> bool {
        let (start, outer_trial, lenient) = (self.out.0.len(), self.trial, self.options.lenient);
        self.meter.get_or_insert_with(|| Meter::new(self.root));
        let mut furthest: Option<(usize, &Variant)> = None;
        for variant in variants {
            // A string that some variant takes as it is must stay a string.
            self.options.lenient = lenient && json.as_str().is_none();
            self.trial = Trial::Fitting;
            self.value(variant.shape, json, at);
            let trial = std::mem::replace(&mut self.trial, outer_trial);
            self.options.lenient = lenient;
            let (Trial::FailedAt(reached) | Trial::StoppedAt(reached)) = trial else { return true };
            self.out.0.truncate(start);
            if has_type(variant.shape, json) && furthest.is_none_or(|(best, _)| reached > best) {
                furthest = Some((reached, variant));
            }
        }
        match furthest {
            Some((reached, _)) if outer_trial != Trial::No => {
                if outer_trial == Trial::Fitting {
                    self.trial = Trial::FailedAt(reached);
                }
                self.out.push(Node::Null);
            }
            Some((_, variant)) if !self.is_out_of_fuel() => self.value(variant.shape, json, at),
            _ => return false,
        }
        true
    }

    /// Whether a trial goes on: it stops where serde would, and when the fuel is gone.
    pub(super) fn may_try(&mut self, json: Json<'_>) -> bool {
        self.burn(Meter::cost_of_node(json));
        if self.is_out_of_fuel() {
            self.trial = Trial::StoppedAt(0);
        }
        !matches!(self.trial, Trial::StoppedAt(_))
    }

    /// Ends a trial at a value that does not fit, if serde cannot read that either.
    pub(super) fn stop_where_serde_would(&mut self, shape: &Shape, json: Json<'_>) {
        let reads_as_struct =
            matches!((shape.kind, json.node()), (Kind::Object { .. }, Node::Array(_)));
        if let Trial::FailedAt(reached) = self.trial
            && (matches!(shape.kind, Kind::Choice(_)) || !has_type(shape, json))
            && !reads_as_struct
        {
            self.trial = Trial::StoppedAt(reached);
        }
    }

    pub(super) fn burn(&mut self, work: usize) {
        if self.trial != Trial::No
            && let Some(meter) = &mut self.meter
        {
            meter.burn(work);
        }
    }
}

/// Whether the value has the JSON type of the shape, whatever else is wrong with it.
pub(super) fn has_type(shape: &Shape, json: Json<'_>) -> bool {
    match (shape.resolved().kind, json.node()) {
        (Kind::Union { variants, .. }, _) => variants.iter().any(|v| has_type(v.shape, json)),
        (Kind::Integer(_) | Kind::Float(_), _) => json.as_float().is_some(),
        (Kind::Text(_) | Kind::Choice(_), Node::Text(_))
        | (Kind::List { .. }, Node::Array(_))
        | (Kind::Object { .. } | Kind::Map { .. }, Node::Object(_))
        | (Kind::Any, _) => true,
        _ => false,
    }
}
