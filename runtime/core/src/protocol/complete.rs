//! `completion/complete`: an enum's variants, or what an argument's own function suggests.

use std::sync::Arc;

use serde_json::json;

use super::envelope::{object, string};
use super::error::RpcError;
use super::{Protocol, Request, Response};
use crate::call::access;
use crate::json::Json;
use crate::tool::catalog::Entry;
use crate::tool::completion::Completion;
use crate::tool::definition::Role;
use crate::tool::returns::Output;

/// The protocol's limit.
const MAX_VALUES: usize = 100;

pub(super) fn is_offered(entry: &Entry) -> bool {
    let has_enum = entry.arguments.iter().any(|argument| !argument.choices.is_empty());
    entry.spec.role != Role::Tool && (has_enum || !entry.spec.completers.is_empty())
}

impl Protocol {
    pub(super) async fn complete(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        let entry = self.referenced(object(request.params, "ref")?, request)?;
        access::admit(&entry.spec.access, &request.sender.caller)?;
        let argument = object(request.params, "argument")?;
        let (name, typed) = (string(argument, "name")?, string(argument, "value")?);
        let field = entry.argument(name);
        let field =
            field.ok_or_else(|| RpcError::invalid_params("There is no argument of that name."))?;
        let completer = entry.spec.completers.iter().find(|(key, _)| *key == field.key);
        let mut values: Vec<String> = if let Some((_, completer)) = completer {
            let filled = object(object(request.params, "context")?, "arguments")?.members();
            let arguments =
                filled.filter_map(|(key, value)| Some((key.into(), value.as_str()?.into())));
            let caller = request.sender.caller.clone();
            let completion =
                Completion { typed: typed.into(), arguments: arguments.collect(), caller };
            let call = request.call(entry, Json::EMPTY_OBJECT)?;
            match self.engine.complete(call, *completer, completion).await? {
                Output::Json(values) => serde_json::from_slice(&values).unwrap_or_default(),
                _ => unreachable!("nothing else compiles as completions"),
            }
        } else {
            let typed = typed.to_lowercase();
            let names = field.choices.iter();
            names.filter(|name| name.to_lowercase().starts_with(&typed)).cloned().collect()
        };
        let total = values.len();
        values.truncate(MAX_VALUES);
        let completion = json!({ "values": values, "total": total, "hasMore": total > MAX_VALUES });
        Ok(request.reply.object(&json!({ "completion": completion })))
    }

    fn referenced(
        &self,
        reference: Json<'_>,
        request: &Request<'_>,
    ) -> Result<&Arc<Entry>, RpcError> {
        match string(reference, "type")? {
            "ref/prompt" => {
                let found = self.engine.find(
                    Role::Prompt,
                    string(reference, "name")?,
                    &request.sender.caller,
                );
                return found.map_err(RpcError::invalid_params);
            }
            "ref/resource" => {}
            _ => {
                return Err(RpcError::invalid_params(
                    "A ref is a `ref/prompt` or a `ref/resource`.",
                ));
            }
        }
        let wanted = string(reference, "uri")?;
        let mut entries = self.engine.catalog.entries.iter();
        let found = entries
            .find(|entry| matches!(entry.spec.role, Role::Resource { uri, .. } if uri == wanted));
        found
            .ok_or_else(|| RpcError::invalid_params("There is no resource template with that URI."))
    }
}
