//! Arguments of which some have a supplied schema.

use super::{Validator, refusal};
use crate::json::{Json, Node, Tape};
use crate::shape::fault::Path;
use crate::shape::input::{Flattened, Input, Mixed};
use crate::shape::keys::with_part;
use crate::shape::supplied::{self, Schema};
use crate::shape::tree::{Field, Kind, Shape};

impl<'a> Validator<'a, '_> {
    /// The declared keys, and after them those of each flattened supplied schema.
    pub(super) fn mixed_arguments(
        &mut self,
        input: &Input,
        mixed: &Mixed,
        json: Json<'a>,
        at: &Path<'_>,
    ) {
        let start = self.out.0.len();
        let faults_before = self.faults.count;
        let fields: Vec<&Field> = mixed.fields.iter().collect();
        self.members(&fields, mixed.rest, json, at);
        let mut len = self.out.since(start).members().count();
        for part in &mixed.flattened {
            let part_start = self.out.0.len();
            self.flattened(mixed, part, json, at);
            len += self.out.since(part_start).members().count();
            // Its members join those before it.
            self.out.0.remove(part_start);
        }
        self.out.close(start, Node::Object, len);

        for parameter in input.parameters() {
            if parameter.flatten && self.is_clean_since(faults_before) {
                let check = |part: Json<'_>| refusal_within(&parameter.shape, part, at.secret);
                if let Some(problem) = input.with_part(parameter, self.out.since(start), check) {
                    self.fault(at, || problem);
                }
            }
        }
    }

    fn flattened(&mut self, mixed: &Mixed, part: &Flattened, json: Json<'a>, at: &Path<'_>) {
        let owns = |key: &str| {
            mixed.owner(key).is_some_and(|owner| owner.is(part.parameter))
                && (mixed.namer(key).is_some() || !self.options.ignores(key))
        };
        if json.members().all(|(key, _)| owns(key)) {
            return self.supplied(&part.schema, json, at);
        }
        let own = Tape::object(json.members().filter(|(key, _)| owns(key)));
        let mut valid = Tape::default();
        let sinks = (&mut valid, &mut self.faults, &mut self.meter);
        supplied::validate(&part.schema, own.root(), at, self.options.lenient, sinks);
        self.out.0.extend(valid.into_owned().0);
    }

    pub(super) fn supplied(&mut self, schema: &Schema, json: Json<'a>, at: &Path<'_>) {
        let sinks = (&mut self.out, &mut self.faults, &mut self.meter);
        supplied::validate(schema, json, at, self.options.lenient, sinks);
    }
}

/// What the checks of a flattened parameter, and of those flattened into it, say of its part.
fn refusal_within(shape: &Shape, part: Json<'_>, secret: bool) -> Option<String> {
    let fields = if let Kind::Object { fields, .. } = shape.kind { fields } else { &[] };
    let within = fields.iter().filter(|field| field.flatten).find_map(|field| {
        let check = |inner: Json<'_>| refusal_within(&field.shape, inner, secret);
        with_part(shape, &field.shape, part, check)
    });
    within.or_else(|| refusal(shape, part, secret))
}
