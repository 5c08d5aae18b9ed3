//! Objects with declared keys.

use super::overlap::has_type;
use super::{Trial, Validator, refusal};
use crate::json::{Extent, Json, Node};
use crate::shape::bounds::{Number, Text};
use crate::shape::fault::{Path, REPEATED_KEY, Step, expectation, unknown_key};
use crate::shape::keys::{Keys, with_part};
use crate::shape::tree::{Field, Kind, Literal, Presence, Shape};

impl<'a> Validator<'a, '_> {
    pub(super) fn object(&mut self, shape: &Shape, json: Json<'a>, at: &Path<'_>) {
        if at.is_root()
            && let Some(input) = self.input
            && let Some(mixed) = &input.mixed
        {
            return self.mixed_arguments(input, mixed, json, at);
        }
        match shape.kind {
            Kind::Object { fields, flat: true } => self.members(fields, None, json, at),
            _ => self.flattened_object(shape, json, at),
        }
    }

    // Kept out of line, so that the room for its keys is not part of every level's stack frame.
    #[inline(never)]
    fn flattened_object(&mut self, shape: &Shape, json: Json<'a>, at: &Path<'_>) {
        let start = self.out.0.len();
        let faults_before = self.faults.count;
        let mut keys = Keys::of(shape);
        // A function's own parameters are each read from their part, without a copy.
        if !at.is_root() {
            self.meter.weigh_copy(json);
        }
        let mut variant = None;
        if let Some((select, variants)) = keys.union {
            let Some(selected) = self.select(select, variants, json, at) else {
                return self.out.push(Node::Null);
            };
            keys.choose(selected);
            variant = Some(selected.shape);
        }
        self.members(keys.fields(), keys.rest, json, at);
        for part in [Some(shape), variant].into_iter().flatten() {
            if self.is_clean_since(faults_before) {
                self.check_parts(shape, part, start, at);
            }
        }
    }

    /// Runs the checks of the fields that are flattened into `part`, each on its own keys.
    fn check_parts(&mut self, object: &Shape, part: &Shape, start: usize, at: &Path<'_>) {
        let Kind::Object { fields, .. } = part.kind else { return };
        for Field { shape, .. } in fields.iter().filter(|field| field.flatten) {
            self.check_parts(object, shape, start, at);
            let check = |part: Json<'_>| refusal(shape, part, at.secret);
            if shape.checks[0].is_some()
                && let Some(problem) = with_part(object, shape, self.out.since(start), check)
            {
                self.fault(at, || problem);
            }
        }
    }

    pub(super) fn members(
        &mut self,
        fields: &[&Field],
        rest: Option<&Shape>,
        json: Json<'a>,
        at: &Path<'_>,
    ) {
        if let Some(rest) = rest {
            self.weigh_members(json, Shape::TEXT.size + rest.size);
        }
        if self.trial == Trial::No {
            return self.members_in_order(fields, rest, json.members(), at);
        }
        // Scalars mostly tell variants apart. With those first, a trial of the wrong variant ends
        // before it descends, here and in serde.
        let scalars = json.members().filter(|(_, value)| value.size() == 1);
        let containers = json.members().filter(|(_, value)| value.size() > 1);
        self.members_in_order(fields, rest, scalars.chain(containers), at);
    }

    fn members_in_order(
        &mut self,
        fields: &[&Field],
        rest: Option<&Shape>,
        members: impl Iterator<Item = (&'a str, Json<'a>)>,
        at: &Path<'_>,
    ) {
        let start = self.out.open();
        let mut len = 0;
        let mut seen = 0_u128;
        let mut given = 0_u128;
        let mut next = 0;
        for (key, value) in members {
            // Keys mostly come in the order of the schema.
            let found = match fields.get(next) {
                Some(field) if field.key == key => Some(next),
                _ => fields.iter().position(|field| field.answers_to(key)),
            };
            let Some(index) = found else {
                len += usize::from(self.other_member(fields, rest, (key, value), at));
                continue;
            };
            let field = fields[index];
            let bit = 1 << index;
            let at = at.to(Step::Field(field.key));
            if seen & bit != 0 {
                self.fault(&at, || REPEATED_KEY.into());
            } else if !self.means_absent(field, value) {
                self.out.push_text(field.key);
                self.value(&field.shape, value, &at);
                (given, len) = (given | bit, len + 1);
            }
            (seen, next) = (seen | bit, index + 1);
        }
        for (index, field) in fields.iter().enumerate() {
            if given & (1 << index) == 0 {
                len += usize::from(self.absent_member(field, at));
            }
        }
        self.out.close(start, Node::Object, len);
        if rest.is_some() {
            self.refuse_repeats(start, at);
        }
    }

    #[inline]
    fn means_absent(&self, field: &Field, value: Json<'_>) -> bool {
        !matches!(field.presence, Presence::Required)
            && match value.node() {
                Node::Null => !field.shape.null.clears(),
                Node::Absent => true,
                Node::Text(text) if self.options.lenient && text.is_empty() => {
                    match (field.shape.kind, self.input.and_then(|input| input.mixed.as_ref())) {
                        (Kind::Supplied(index), Some(mixed)) => {
                            !mixed.named[index].takes_any_text()
                        }
                        (kind, _) => {
                            matches!(kind, Kind::Choice(_)) || !has_type(&field.shape, value)
                        }
                    }
                }
                _ => false,
            }
    }

    /// Handles a key that no field declares, and says whether it was written.
    fn other_member(
        &mut self,
        fields: &[&Field],
        rest: Option<&Shape>,
        (key, value): (&'a str, Json<'a>),
        at: &Path<'_>,
    ) -> bool {
        let mixed = self.input.and_then(|input| input.mixed.as_ref()).filter(|_| at.is_root());
        if at.is_root() && self.options.ignores(key)
            || mixed.is_some_and(|it| it.owner(key).is_some())
        {
            return false;
        }
        let at = at.to(Step::Key(key));
        let Some(rest) = rest else {
            let supplied = mixed.iter().flat_map(|it| &it.flattened).flat_map(|part| &part.keys);
            let known = fields.iter().map(|field| field.key).chain(supplied.map(String::as_str));
            self.fault(&at, || unknown_key(key, known));
            return false;
        };
        self.out.push_text(key);
        self.value(rest, value, &at);
        true
    }

    /// Handles a field that was left out, and says whether it was written.
    #[inline]
    fn absent_member(&mut self, field: &Field, at: &Path<'_>) -> bool {
        let node = match field.presence {
            Presence::Omissible | Presence::Filled(_) => return false,
            Presence::Required => {
                let mixed = self.input.and_then(|input| input.mixed.as_ref());
                let expected = || match (field.shape.kind, mixed) {
                    (Kind::Supplied(index), Some(mixed)) => mixed.named[index].expectation(),
                    _ => expectation(&field.shape, None),
                };
                let missing = || format!("missing; expected {}", expected());
                self.fault(&at.to(Step::Field(field.key)), missing);
                return false;
            }
            Presence::Nullable => Node::Absent,
            Presence::Default(literal) => literal.node(&field.shape),
        };
        self.out.push_text(field.key);
        self.out.push(node);
        true
    }
}

impl Literal {
    /// The literal as a value of this shape would be normalised.
    pub(crate) fn node(self, shape: &Shape) -> Node<'static> {
        match (self, shape.kind) {
            (Self::Bool(value), _) => Node::Bool(value),
            (Self::Number(Number::Whole(whole)), Kind::Integer(_) | Kind::Any) => {
                Node::integer(whole).unwrap_or(Node::Null)
            }
            (Self::Number(number), _) => Node::Float(number.value()),
            (Self::Text(text), Kind::Text(Text { respell: Some(respell), .. })) => {
                Node::Text(respell(text).into())
            }
            (Self::Text(text), _) => Node::Text(text.into()),
            (Self::EmptyList, _) => Node::Array(Extent::default()),
        }
    }
}
