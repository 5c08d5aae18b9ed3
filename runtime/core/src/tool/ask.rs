//! Asking the client for more input in the middle of a call.

use std::collections::BTreeMap;
use std::sync::{Arc, MutexGuard};

use serde_json::{Map, Value, json};

use super::error::ToolError;
use crate::host::Mutex;
use crate::json;
use crate::shape::validate::validate;
use crate::shape::{Form, Invalid, Options};

/// Something that a client can be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// A form for the person.
    Elicitation,
    /// A completion from the client's model. The protocol deprecates this.
    Sampling,
    /// The client's file system roots. The protocol deprecates this.
    Roots,
}

impl Capability {
    pub(crate) const ALL: [Self; 3] = [Self::Elicitation, Self::Sampling, Self::Roots];

    pub(crate) fn name(self) -> &'static str {
        ["elicitation", "sampling", "roots"][self as usize]
    }

    fn method(self) -> &'static str {
        ["elicitation/create", "sampling/createMessage", "roots/list"][self as usize]
    }
}

/// A context parameter for asking the person, or their client, before going on.
///
/// A question that has no answer yet is an error. Pass it up: the call ends, the client asks, and
/// **the function runs again from the start** with the answer. So ask before changing anything.
/// Questions that are put before the first `?` are asked together.
///
/// ```
/// use serde::Deserialize;
/// use toolcast::{Ask, ToolError, ToolInput, mcp_tool};
///
/// #[derive(Deserialize, ToolInput)]
/// #[mcp(form)]
/// struct Size {
///     /// Your shoe size.
///     #[mcp(range(min = 30, max = 50))]
///     size: u8,
/// }
///
/// /// Suggest shoes.
/// #[mcp_tool(read_only)]
/// async fn suggest_shoes(ask: Ask) -> Result<String, ToolError> {
///     Ok(match ask.form::<Size>("size", "Which size do you wear?")? {
///         Some(Size { size }) => format!("We have three pairs in {size}."),
///         None => "The person would rather not say.".into(),
///     })
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Ask(Arc<Mutex<Round>>);

/// Requests by their keys, as JSON text. A `Value` would sort a form's fields.
pub(crate) type Requests = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub(crate) struct Round {
    pub declared: Vec<Capability>,
    /// What the client has sent, in this round and earlier ones.
    pub offered: Map<String, Value>,
    /// The answers that were used, which the next round needs again.
    pub accepted: Map<String, Value>,
    pub questions: Requests,
    pub lacking: Vec<Capability>,
}

impl Round {
    pub fn is_open(&self) -> bool {
        !self.questions.is_empty() || !self.lacking.is_empty()
    }
}

impl Ask {
    pub(crate) fn round(&self) -> MutexGuard<'_, Round> {
        self.0.lock()
    }

    /// Whether the client can be asked for this.
    pub fn can(&self, capability: Capability) -> bool {
        self.round().declared.contains(&capability)
    }

    /// The person's answer to a form, or `None` if they declined or dismissed it.
    ///
    /// `key` names the question within this call. An answer that breaks the form's rules is asked
    /// for again, with what was wrong.
    pub fn form<T: Form>(&self, key: &str, message: &str) -> Result<Option<T>, ToolError> {
        let answer = self.round().offered.get(key).cloned().unwrap_or_default();
        let read = match answer["action"].as_str() {
            Some("decline" | "cancel") => Ok(None),
            Some("accept") => {
                filled(&answer["content"]).map(Some).map_err(|why| format!("\n\n{why}"))
            }
            _ => Err(String::new()),
        };
        match read {
            Ok(value) => {
                self.round().accepted.insert(key.into(), answer);
                Ok(value)
            }
            Err(problems) => {
                let params = form_params(&format!("{message}{problems}"), T::SCHEMA);
                Err(self.put(Capability::Elicitation, key, &params))
            }
        }
    }

    /// The client's result for a `sampling/createMessage` request with these params.
    pub fn sample(&self, key: &str, params: Value) -> Result<Value, ToolError> {
        self.request(Capability::Sampling, key, params, "content")
    }

    /// The client's result for a `roots/list` request.
    pub fn roots(&self, key: &str) -> Result<Value, ToolError> {
        self.request(Capability::Roots, key, json!({}), "roots")
    }

    fn request(
        &self,
        of: Capability,
        key: &str,
        params: Value,
        member: &str,
    ) -> Result<Value, ToolError> {
        let answer =
            self.round().offered.get(key).filter(|answer| !answer[member].is_null()).cloned();
        let answer = answer.ok_or_else(|| self.put(of, key, &params.to_string()))?;
        self.round().accepted.insert(key.into(), answer.clone());
        Ok(answer)
    }

    fn put(&self, capability: Capability, key: &str, params: &str) -> ToolError {
        let mut round = self.round();
        if round.declared.contains(&capability) {
            round.questions.insert(key.into(), request(capability, params));
            return ToolError::invalid_input("This needs more input, and has asked for it.");
        }
        round.lacking.push(capability);
        ToolError::invalid_input(format!(
            "This needs more input, and this client cannot be asked for it: it takes {} under MCP 2026-07-28. Tell the person so.",
            capability.name()
        ))
    }
}

pub(crate) fn request(capability: Capability, params: &str) -> String {
    format!(r#"{{"method":"{}","params":{params}}}"#, capability.method())
}

pub(crate) fn form_params(message: &str, schema: &str) -> String {
    // The protocol's forms do not know this keyword. Unknown keys are still refused.
    let schema = schema.replace(r#","additionalProperties":false"#, "");
    format!(r#"{{"mode":"form","message":{},"requestedSchema":{schema}}}"#, json!(message))
}

fn filled<T: Form>(content: &Value) -> Result<T, String> {
    let text = if content.is_null() { "{}".into() } else { content.to_string() };
    let sent = json::parse(text.as_bytes(), 8).map_err(|error| error.to_string())?;
    let valid = validate(&T::SHAPE, sent.root(), Options::default());
    let valid = valid.map_err(|invalid| match invalid {
        Invalid::Faults(faults) => faults.report("answer again"),
        Invalid::Busy => String::new(),
    })?;
    T::deserialize(valid.root()).map_err(|error| error.to_string())
}
