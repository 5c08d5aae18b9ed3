//! A server's registries, checked and made ready to serve. Every surface reads this one list.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::definition::{Role, Spec};
use super::parameter::Need;
use super::registry::{Listed, Registry};
use crate::json::Tape;
use crate::shape::schema::schema_string;
use crate::shape::validate::{Options, validate};
use crate::shape::{Field, Holds, Kind, Literal, Presence, Shape, bridge};

/// The most text that a result may hold, in characters, unless a budget says otherwise.
pub(crate) const CEILING: usize = 100_000;
/// Chrome suggests at most 1,500 characters for a result.
const PAGE_BUDGET: usize = 1450;

pub(crate) struct Catalog {
    pub entries: Vec<Entry>,
    tools: HashMap<&'static str, usize>,
}

pub(crate) struct Entry {
    pub index: usize,
    pub spec: &'static Spec,
    pub description: Cow<'static, str>,
    pub input: &'static Shape,
    pub input_schema: Cow<'static, str>,
    pub output_schema: Option<Value>,
    /// Whether results go out as `{"result": …}`. Without a schema, each value decides.
    pub wraps: Option<bool>,
    /// A result with more characters is refused.
    pub budget: usize,
    /// What a page fills, and what pretty text must fit.
    pub text_budget: usize,
    pub asks: bool,
}

impl Catalog {
    pub fn new(registry: Registry, budget: Option<usize>) -> Result<Self, String> {
        let (mut entries, mut names) = (Vec::new(), HashSet::new());
        for (index, listed) in registry.0.into_iter().enumerate() {
            let name = listed.definition.name();
            let entry =
                Entry::new(index, listed, budget).map_err(|why| format!("`{name}`: {why}"))?;
            let address = if let Role::Resource { uri, .. } = entry.spec.role { uri } else { name };
            if !names.insert((entry.noun(), address)) {
                return Err(format!("the {} `{address}` was added twice", entry.noun()));
            }
            entries.push(entry);
        }
        let tools = entries.iter().filter(|entry| entry.spec.role == Role::Tool);
        let tools = tools.map(|entry| (entry.spec.name, entry.index)).collect();
        Ok(Self { entries, tools })
    }

    pub fn tool(&self, name: &str) -> Option<&Entry> {
        self.tools.get(name).map(|index| &self.entries[*index])
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.spec.role == role)
    }

    pub fn needs(&self) -> impl Iterator<Item = (&Entry, &Need)> {
        self.entries.iter().flat_map(|entry| entry.spec.needs.iter().map(move |need| (entry, need)))
    }
}

impl Entry {
    /// Whether a call may stop to ask, for input or for a confirmation.
    pub fn takes_rounds(&self) -> bool {
        self.asks || self.spec.hints.consequential
    }

    fn new(index: usize, listed: Listed, server_budget: Option<usize>) -> Result<Self, String> {
        let spec = &listed.definition.0;
        let (input, input_schema) =
            if spec.input.holds.any(Holds::BRIDGE) || !listed.schemas.is_empty() {
                let input = completed(spec.input, &listed.schemas)?;
                (input, schema_string(input, false)?.into())
            } else {
                (spec.input, spec.input_schema.into())
            };
        check_defaults(input)?;
        let returned = (spec.output_schema)();
        let wraps = returned.as_ref().map(|schema| schema["type"] != "object");
        let budget = spec.budget.or(server_budget);
        let paged = spec.needs.iter().any(|need| matches!(need, Need::Cursor));
        Ok(Self {
            index,
            spec,
            description: listed.description.map_or(spec.description.into(), Cow::Owned),
            input,
            input_schema,
            output_schema: returned.map(|schema| published(schema, spec.hints.consequential)),
            wraps,
            budget: budget.unwrap_or(CEILING),
            text_budget: budget.unwrap_or(if paged { PAGE_BUDGET } else { CEILING }),
            asks: spec.needs.iter().any(|need| matches!(need, Need::Ask)),
        })
    }

    /// The parameter at this position, with any shape that was filled in at run time.
    pub fn parameter(&self, index: usize) -> &'static Field {
        let Kind::Object { fields, .. } = self.input.kind else {
            unreachable!("inputs are objects")
        };
        fields[index]
    }

    pub fn noun(&self) -> &'static str {
        match self.spec.role {
            Role::Tool => "tool",
            Role::Prompt => "prompt",
            Role::Resource { .. } => "resource",
        }
    }

    /// Whether the result may differ from one caller to the next, as a page's cursor does.
    pub fn is_personal(&self) -> bool {
        !self.spec.access.is_public()
            || self
                .spec
                .needs
                .iter()
                .any(|need| matches!(need, Need::Caller | Need::Ask | Need::Cursor))
    }
}

/// The parameters, with the shapes that are known only at run time filled in.
fn completed(input: &Shape, schemas: &[(String, Value)]) -> Result<&'static Shape, String> {
    let mut unused: Vec<_> = schemas.iter().map(|(key, _)| key).collect();
    let input = bridge::with_parameters(input, |field| {
        unused.retain(|key| *key != field.key);
        match (schemas.iter().rfind(|(key, _)| key == field.key), field.shape.kind) {
            (_, Kind::Context) => None,
            (Some((_, schema)), _) => Some(bridge::from_schema(schema)),
            (None, Kind::Bridged(convert)) => Some(convert()),
            (None, _) => None,
        }
    })?;
    unused
        .first()
        .map_or(Ok(input), |key| Err(format!("there is no parameter `{key}` for the schema")))
}

/// Const code cannot run a pattern or a check that comes from a field's type, so this does.
fn check_defaults(shape: &Shape) -> Result<(), String> {
    shape.try_for_each_field(&mut |field: &Field| {
        let Presence::Default(literal) = field.presence else { return Ok(()) };
        let sent = if let Literal::Text(_) = literal { &Shape::TEXT } else { &field.shape };
        match validate(&field.shape, Tape(vec![literal.node(sent)]).root(), Options::default()) {
            Ok(_) => Ok(()),
            Err(_) => Err(format!("the default of `{}` breaks that value's own rules", field.key)),
        }
    })
}

/// The schema of what is sent. Clients before 2026-07-28 need an object.
fn published(mut schema: Value, consequential: bool) -> Value {
    let definitions = schema.as_object_mut().and_then(|keywords| keywords.remove("$defs"));
    if schema["type"] != "object" {
        schema =
            json!({ "type": "object", "properties": { "result": schema }, "required": ["result"] });
    }
    if consequential {
        let text = json!({ "type": "string" });
        let confirmation = json!({
            "type": "object",
            "properties": {
                "status": { "type": "string", "enum": ["confirmation_required"] },
                "summary": text,
                "confirmationToken": text,
                "instruction": text,
            },
            "required": ["status", "summary", "confirmationToken", "instruction"],
        });
        schema = json!({ "type": "object", "properties": {}, "anyOf": [schema, confirmation] });
    }
    if let Some(definitions) = definitions {
        schema["$defs"] = definitions;
    }
    schema
}
