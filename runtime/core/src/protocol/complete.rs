//! `completion/complete`: an enum's variants, or what an argument's own function suggests.

use std::sync::Arc;

use serde_json::json;

use super::envelope::{object, string};
use super::error::RpcError;
use super::request::Request;
use super::response::Response;
use super::shared::Protocol;
use crate::call::access;
use crate::catalog::{Catalog, Descriptor};
use crate::json::Json;
use crate::tool::Completion;

/// The protocol's limit.
const MAX_VALUES: usize = 100;

impl Protocol {
    pub(super) async fn complete(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        let descriptor = self.referenced(object(request.params, "ref")?, request)?;
        self.in_time(request, access::admit(&descriptor.spec.access, &request.sender.caller))
            .await??;
        let argument = object(request.params, "argument")?;
        let name = string(argument, "name")?;
        let typed = string(argument, "value")?;
        let field = descriptor.argument(name);
        let field =
            field.ok_or_else(|| RpcError::invalid_params("There is no argument of that name."))?;
        let completer = descriptor.spec.completers.iter().find(|(key, _)| *key == field.key);
        let allowed = descriptor.spec.values.iter().find(|(key, _)| *key == field.key);
        let caller = request.sender.caller.clone();
        let call = request.call(descriptor, Json::EMPTY_OBJECT)?;
        let mut values = match (completer, allowed) {
            (Some((_, completer)), _) => {
                let filled = object(object(request.params, "context")?, "arguments")?.members();
                let arguments =
                    filled.filter_map(|(key, value)| Some((key.into(), value.as_str()?.into())));
                let completion =
                    Completion { typed: typed.into(), arguments: arguments.collect(), caller };
                self.engine.assist(&call, completer(completion)).await?
            }
            (None, Some((_, allowed))) => {
                starting_with(typed, self.engine.assist(&call, allowed(caller)).await?)
            }
            (None, None) => starting_with(typed, field.choices.clone()),
        };
        let total = values.len();
        values.truncate(MAX_VALUES);
        let completion = json!({ "values": values, "total": total, "hasMore": total > MAX_VALUES });
        Ok(request.reply.object(&json!({ "completion": completion })))
    }

    fn referenced<'a>(
        &self,
        reference: Json<'_>,
        request: &Request<'a>,
    ) -> Result<&'a Arc<Descriptor>, RpcError> {
        let Catalog { prompts, resources, .. } = request.catalog;
        match string(reference, "type")? {
            "ref/prompt" => Ok(&self.named(prompts, reference, request)?.descriptor),
            "ref/resource" => match resources.get(string(reference, "uri")?) {
                Some(entry) => Ok(&entry.descriptor),
                None => {
                    Err(RpcError::invalid_params("There is no resource template with that URI."))
                }
            },
            _ => Err(RpcError::invalid_params("A ref is a `ref/prompt` or a `ref/resource`.")),
        }
    }
}

fn starting_with(typed: &str, mut values: Vec<String>) -> Vec<String> {
    let typed = typed.to_lowercase();
    values.retain(|value| value.to_lowercase().starts_with(&typed));
    values
}
