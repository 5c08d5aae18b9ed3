//! Enums that carry data.

use super::overlap::{has_type, surely_unreadable};
use super::{Trial, Validator, refusal};
use crate::json::{Json, Node};
use crate::shape::describe::names;
use crate::shape::fault::{Path, Step, did_you_mean, mismatch, phrase};
use crate::shape::meter::Meter;
use crate::shape::tree::{Kind, Select, Shape, Variant};

/// serde copies this many nodes in the time that a trial takes for one.
const NODES_COPIED_PER_STEP: usize = 2;

impl<'a> Validator<'a, '_> {
    pub(super) fn union(
        &mut self,
        select: Select,
        variants: &'static [Variant],
        json: Json<'a>,
        at: &Path<'_>,
    ) -> bool {
        if !matches!(select, Select::Key) {
            self.meter.weigh_copy(json);
        }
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
        let start = self.out.0.len();
        let outer_trial = self.trial;
        let lenient = self.options.lenient;
        let burnt_before = self.meter.burnt();
        let weight_before = self.meter.weight;
        let mut furthest: Option<(usize, &Variant)> = None;
        self.meter.burn(json.size() / NODES_COPIED_PER_STEP);
        for (index, variant) in variants.iter().enumerate() {
            // A string that some variant takes as it is must stay a string.
            self.options.lenient = lenient && json.as_str().is_none();
            self.trial = Trial::Fitting;
            self.value(variant.shape, json, at);
            let trial = std::mem::replace(&mut self.trial, outer_trial);
            self.options.lenient = lenient;
            let (Trial::FailedAt(reached) | Trial::StoppedAt(reached)) = trial else {
                self.refuse_overlap(&variants[..index], variant, start, burnt_before, at);
                return true;
            };
            self.meter.weight = weight_before;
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
            Some((_, variant)) if self.meter.excess().is_none() => {
                self.value(variant.shape, json, at);
            }
            _ => return false,
        }
        true
    }

    /// serde takes the first variant that it can build, and knows nothing of rules or unknown keys.
    /// So unless it surely cannot build an `earlier` one from what was written, it is asked.
    fn refuse_overlap(
        &mut self,
        earlier: &[Variant],
        chosen: &Variant,
        start: usize,
        burnt_before: usize,
        at: &Path<'_>,
    ) {
        let value = self.out.since(start);
        let may_overlap = || earlier.iter().any(|variant| !surely_unreadable(variant.shape, value));
        let is_wanted =
            matches!(self.trial, Trial::No | Trial::Fitting) && !self.is_partly_unknown(value);
        let Some(is_built) = chosen.is_built.filter(|_| is_wanted && may_overlap()) else { return };
        // serde does again all that the trials did.
        self.meter.burn(self.meter.burnt() - burnt_before);
        let checked = Shape { checks: [Some(is_built), None, None, None], ..*chosen.shape };
        if self.meter.excess().is_none()
            && let Some(problem) = refusal(&checked, value, at.secret)
        {
            self.fault(at, || problem);
        }
    }

    /// Whether a trial goes on: it stops where serde would, and when the fuel is gone.
    pub(super) fn may_try(&mut self, json: Json<'_>) -> bool {
        self.meter.burn(Meter::cost_of_node(json));
        if self.meter.excess().is_some() {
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
}
