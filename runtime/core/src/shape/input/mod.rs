//! All of a function's arguments: the declared ones, and those whose schema is supplied.

mod publish;

use std::borrow::Cow;

use serde_json::Value;

use super::describe;
use super::keys::{Keys, with_members};
use super::null::Null;
use super::supplied::Schema;
use super::tree::{Field, Holds, Kind, Presence, Shape};
use crate::json::Json;

pub(crate) struct Input {
    /// The parameters as the function declares them.
    pub declared: &'static Shape,
    /// The JSON Schema that is published.
    pub schema: Cow<'static, str>,
    /// Only where a parameter has a supplied schema.
    pub(super) mixed: Option<Mixed>,
}

/// The parameters, sorted by how they are validated.
#[derive(Default)]
pub(super) struct Mixed {
    /// The keys of all but the flattened supplied schemas. [`Kind::Supplied`] points into `named`.
    pub fields: Vec<Field>,
    /// The value of a declared map that is flattened.
    pub rest: Option<&'static Shape>,
    pub named: Vec<Schema>,
    pub flattened: Vec<Flattened>,
}

pub(super) struct Flattened {
    pub parameter: &'static Field,
    pub schema: Schema,
    pub keys: Vec<String>,
    pub takes_other_keys: bool,
}

impl Flattened {
    /// Flattened parameters have no key, so they are told apart by their addresses.
    pub fn is(&self, parameter: &Field) -> bool {
        std::ptr::eq(self.parameter, parameter)
    }
}

/// A top-level key, as a form or a query needs to know it.
pub(crate) struct Argument {
    pub key: String,
    pub description: Option<String>,
    pub is_required: bool,
    pub is_list: bool,
    /// The names of an enum.
    pub choices: Vec<String>,
}

impl Input {
    /// `given` has schemas by their parameters' keys. That of a flattened parameter is empty.
    pub fn new(
        declared: &'static Shape,
        schema: &'static str,
        given: &[(String, Value)],
    ) -> Result<Self, String> {
        let mut input = Self { declared, schema: schema.into(), mixed: None };
        let parameters = input.parameters();
        let is_argument = |field: &&Field| !matches!(field.shape.kind, Kind::Context);
        let arguments = || parameters.iter().copied().filter(is_argument);
        if let Some((key, _)) = given.iter().find(|(key, _)| arguments().all(|it| it.key != key)) {
            return Err(format!("there is no parameter `{key}` for the schema"));
        }
        if given.is_empty() && !arguments().any(|it| matches!(it.shape.kind, Kind::Bridged(_))) {
            if schema.is_empty() {
                input.schema = input.render(false)?.into();
            }
            return Ok(input);
        }
        let mut mixed = Mixed::default();
        for field in arguments() {
            match (given.iter().rfind(|(key, _)| key == field.key), field.shape.kind) {
                (Some((_, schema)), _) => {
                    refuse_lost_rules(field)?;
                    let null =
                        if field.shape.null.clears() { field.shape.null } else { Null::Kept };
                    mixed.add_supplied(field, Schema::given(schema)?, null)?;
                }
                (None, Kind::Bridged(bridge)) => {
                    mixed.add_supplied(field, Schema::derived(bridge)?, (bridge.null)())?;
                }
                (None, _) => mixed.add_declared(field),
            }
        }
        mixed.refuse_collisions()?;
        input.mixed = Some(mixed);
        input.schema = input.render(false)?.into();
        Ok(input)
    }

    pub fn parameters(&self) -> &'static [&'static Field] {
        if let Kind::Object { fields, .. } = self.declared.kind { fields } else { &[] }
    }

    pub fn holds_secret(&self) -> bool {
        self.declared.holds.any(Holds::SECRET) || self.is_supplied_a_secret()
    }

    pub fn is_supplied_a_secret(&self) -> bool {
        self.mixed.iter().any(|mixed| {
            let flattened = mixed.flattened.iter().map(|part| &part.schema);
            mixed.named.iter().chain(flattened).any(Schema::holds_secret)
        })
    }

    /// The shape of a top-level key. A supplied value with a secret in it is secret as a whole.
    pub fn shape_of(&self, key: &str) -> &Shape {
        const SECRET: &Shape = &Shape { secret: true, ..Shape::ANY };
        let (field, rest) = match &self.mixed {
            Some(mixed) if let Some(part) = mixed.owner(key) => {
                (None, part.schema.holds_secret_at(key).then_some(SECRET))
            }
            Some(mixed) => (mixed.fields.iter().find(|field| field.answers_to(key)), mixed.rest),
            None => {
                let keys = Keys::of(self.declared);
                (keys.field(key), keys.rest)
            }
        };
        field.map(|field| &field.shape).or(rest).unwrap_or(&Shape::ANY)
    }

    /// The key that is published for a key or an alias.
    pub fn canonical_key<'k>(&self, key: &'k str) -> &'k str {
        Keys::of(self.declared).field(key).map_or(key, |field| field.key)
    }

    /// Reads the members of valid `arguments` that belong to a flattened parameter.
    pub fn with_part<R>(
        &self,
        parameter: &Field,
        arguments: Json<'_>,
        read: impl FnOnce(Json<'_>) -> R,
    ) -> R {
        let shape = &parameter.shape;
        let Some(mixed) = &self.mixed else {
            return super::keys::with_part(self.declared, shape, arguments, read);
        };
        let is_supplied = mixed.flattened.iter().any(|part| part.is(parameter));
        let own = Keys::of(shape);
        let owns = |key: &str| match mixed.owner(key) {
            Some(owner) => owner.is(parameter),
            None if is_supplied => false,
            None => own.field(key).is_some() || (own.rest.is_some() && !mixed.declares(key)),
        };
        with_members(arguments, owns, read)
    }
}

impl Mixed {
    fn add_declared(&mut self, field: &Field) {
        if field.flatten {
            let keys = Keys::of(&field.shape);
            self.fields.extend(keys.fields().iter().copied());
            self.rest = self.rest.or(keys.rest);
        } else {
            self.fields.push(*field);
        }
    }

    fn add_supplied(
        &mut self,
        field: &'static Field,
        mut schema: Schema,
        null: Null,
    ) -> Result<(), String> {
        if field.flatten {
            let keys = schema.flatten()?;
            keys.iter().try_for_each(|key| super::field::check_key(key))?;
            let takes_other_keys = schema.takes_other_keys();
            self.flattened.push(Flattened { parameter: field, schema, keys, takes_other_keys });
            return Ok(());
        }
        let is_optional = field.shape.nullable || schema.names_null();
        let shape = Shape {
            kind: Kind::Supplied(self.named.len()),
            nullable: schema.names_null(),
            null: if schema.names_null() { null } else { Null::Absent },
            named: None,
            secret: field.shape.secret || schema.holds_secret(),
            ..field.shape
        };
        let presence = if is_optional { Presence::Nullable } else { Presence::Required };
        self.fields.push(Field { shape, presence, ..*field });
        self.named.push(schema);
        Ok(())
    }

    fn refuse_collisions(&self) -> Result<(), String> {
        for (index, part) in self.flattened.iter().enumerate() {
            let is_taken = |key: &&String| {
                self.declares(key) || self.flattened[..index].iter().any(|it| it.keys.contains(key))
            };
            if let Some(key) = part.keys.iter().find(is_taken) {
                return Err(format!("the key `{key}` is used twice; rename one of the two"));
            }
        }
        let open = self.flattened.iter().filter(|part| part.takes_other_keys).count();
        if open + usize::from(self.rest.is_some()) > 1 {
            return Err("only one flattened parameter can take keys that it does not name".into());
        }
        Ok(())
    }

    fn declares(&self, key: &str) -> bool {
        self.fields.iter().any(|field| field.answers_to(key))
    }

    /// The flattened supplied schema that names a key.
    pub fn namer(&self, key: &str) -> Option<&Flattened> {
        let names =
            |part: &&Flattened| part.keys.binary_search_by(|it| it.as_str().cmp(key)).is_ok();
        self.flattened.iter().find(names)
    }

    /// The flattened supplied schema that a key belongs to.
    pub fn owner(&self, key: &str) -> Option<&Flattened> {
        let open = || {
            self.flattened.iter().find(|part| part.takes_other_keys || part.schema.has_alias(key))
        };
        self.namer(key).or_else(|| open().filter(|_| !self.declares(key)))
    }
}

/// A supplied schema takes the place of the parameter's shape. Its `secret` and its checks stay.
fn refuse_lost_rules(field: &Field) -> Result<(), String> {
    fn has_rules(shape: &Shape) -> bool {
        let inner = |inner: &Shape| has_rules(inner) || inner.secret || inner.checks[0].is_some();
        describe::has_limits(shape)
            || shape.holds.any(Holds::HEADER)
            || match shape.kind {
                Kind::Text(text) => text.trim,
                Kind::List { item, .. } => inner(item),
                Kind::Map { key, value, .. } => inner(key) || inner(value),
                Kind::Object { .. } | Kind::Union { .. } => true,
                _ => false,
            }
    }
    if has_rules(&field.shape) || matches!(field.presence, Presence::Default(_)) {
        return Err(format!(
            "`{}` has rules that its new schema would replace; state them in the schema",
            field.key
        ));
    }
    Ok(())
}
