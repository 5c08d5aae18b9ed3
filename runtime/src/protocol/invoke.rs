//! The three requests that run a function: `tools/call`, `prompts/get` and `resources/read`.

use serde_json::json;

use super::envelope::{object, string};
use super::error::RpcError;
use super::listing::present;
use super::pretty::put_text_copy;
use super::reply::{Cache, put};
use super::version::CAPABILITIES_KEY;
use super::{Carrier, Protocol, Request, Response, content};
use crate::call::access::is_exposed;
use crate::call::rounds::Answers;
use crate::call::{Call, Reply, Stop};
use crate::json::{Json, Node, Tape};
use crate::tool::catalog::{CEILING, Entry};
use crate::tool::content::{Body, Message};
use crate::tool::definition::Role;
use crate::tool::error::{Detail, ErrorCode, ToolError};
use crate::tool::progress::{Progress, Report};
use crate::tool::returns::Output;

/// Where a failed result's `_meta` has its code.
const CODE_KEY: &str = "dev.toolcast/code";

impl Protocol {
    pub(super) async fn call_tool(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        let name = string(request.params, "name")?;
        let entry = self
            .engine
            .find(Role::Tool, name, &request.caller)
            .map_err(RpcError::invalid_params)?;
        // A model that sent its arguments as a string can mend that, so the validator tells it how.
        let quoted =
            request.params.get("arguments").filter(|arguments| arguments.as_str().is_some());
        let arguments = quoted.map_or_else(|| object(request.params, "arguments"), Ok)?;
        if let Carrier::Http = request.carrier {
            let required = self.requires_mirrors(request.version);
            self.mirrors.check_arguments(entry, arguments, request.caller.headers(), required)?;
        }
        match self.engine.call(request.call(entry, arguments, false)?).await {
            Ok(Reply::Result(Output::Json(json))) => {
                Ok(self.structured(request, &json, entry.text_budget))
            }
            Ok(Reply::Confirm(json)) => {
                Ok(self.structured(request, &json, entry.budget.min(CEILING)))
            }
            Ok(Reply::Result(Output::Text(text))) => {
                Ok(request.reply.write(text.len() + 64, |out| put_text(out, &text)))
            }
            Ok(Reply::Result(Output::Content(blocks))) => {
                let blocks: Vec<_> = blocks
                    .into_iter()
                    .map(|block| content::block(block, request.version))
                    .collect();
                Ok(request.reply.object(&json!({ "content": blocks })))
            }
            Ok(Reply::Result(_)) => unreachable!("nothing else compiles as a tool's result"),
            Err(stop) => request.stopped(stop, |error| match error.detail() {
                Detail::RetryAfter(_) => Err(error.into()),
                _ => Ok(request.failed(error)),
            }),
        }
    }

    /// A structured result goes out twice, because some clients show only one of the copies.
    fn structured(&self, request: &Request<'_>, json: &[u8], budget: usize) -> Response {
        request.reply.write(json.len() * 3 + 64, |out| {
            out.extend_from_slice(br#""content":[{"type":"text","text":""#);
            put_text_copy(out, json, self.settings.pretty_text, budget);
            out.extend_from_slice(br#""}],"structuredContent":"#);
            out.extend_from_slice(json);
        })
    }

    pub(super) async fn get_prompt(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        let name = string(request.params, "name")?;
        let entry = self
            .engine
            .find(Role::Prompt, name, &request.caller)
            .map_err(RpcError::invalid_params)?;
        let arguments = object(request.params, "arguments")?;
        let messages = match self.engine.call(request.call(entry, arguments, true)?).await {
            Ok(Reply::Result(Output::Text(text))) => vec![Message::user(text)],
            Ok(Reply::Result(Output::Messages(messages))) => messages,
            Ok(_) => unreachable!("nothing else compiles as a prompt's result"),
            Err(stop) => return request.stopped(stop, |error| Err(error.into())),
        };
        let message = |Message { role, content }| json!({ "role": role, "content": content::block(content, request.version) });
        let messages: Vec<_> = messages.into_iter().map(message).collect();
        Ok(request.reply.object(&json!({ "description": entry.description, "messages": messages })))
    }

    pub(super) async fn read_resource(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        let uri = string(request.params, "uri")?;
        let not_found = |message| RpcError::resource_not_found(uri, message, request.version);
        let entries = self.engine.catalog.entries.iter();
        let matches = entries.filter_map(|entry| match entry.spec.role {
            Role::Resource { mime_type, .. }
                if is_exposed(&entry.spec.access, request.caller.surface()) =>
            {
                Some((entry, mime_type, entry.template.as_ref()?.variables(uri)?))
            }
            _ => None,
        });
        // A fixed URI wins over a template that also fits.
        let best = matches.min_by_key(|(.., variables)| variables.len());
        let (entry, mime_type, variables) =
            best.ok_or_else(|| not_found("Resource not found".into()))?;
        let values: Vec<_> = variables
            .into_iter()
            .map(|(name, value)| (name, Tape(vec![Node::Text(value)])))
            .collect();
        let arguments = Tape::object(values.iter().map(|(name, value)| (*name, value.root())));
        let (usual_type, body) =
            match self.engine.call(request.call(entry, arguments.root(), true)?).await {
                Ok(Reply::Result(Output::Text(text))) => ("text/plain", Body::Text(text)),
                Ok(Reply::Result(Output::Bytes(bytes))) => {
                    ("application/octet-stream", Body::Bytes(bytes))
                }
                Ok(Reply::Result(Output::Json(json))) => {
                    ("application/json", Body::Text(String::from_utf8_lossy(&json).into()))
                }
                Ok(_) => unreachable!("nothing else compiles as a resource's result"),
                Err(stop) => {
                    return request.stopped(stop, |error| match error.code() {
                        ErrorCode::NotFound => Err(not_found(error.to_string())),
                        _ => Err(error.into()),
                    });
                }
            };
        let seconds = entry.spec.cache_seconds.filter(|_| !entry.asks);
        let cache = Cache {
            seconds: seconds.unwrap_or(0),
            public: seconds.is_some() && !entry.is_personal(),
        };
        let contents = content::contents(uri, mime_type.unwrap_or(usual_type), body);
        Ok(request.reply.cached(cache).object(&json!({ "contents": [contents] })))
    }
}

impl Request<'_> {
    fn call<'a>(
        &'a self,
        entry: &'a Entry,
        arguments: Json<'a>,
        textual: bool,
    ) -> Result<Call<'a>, RpcError> {
        let mut call =
            Call { textual, ..Call::new(entry, arguments, self.caller.clone(), self.peer) };
        if let Some(reports) = &self.reports
            && let Some(token) =
                self.meta.get("progressToken").filter(|token| token.is_identifier())
            // Each report repeats the token.
            && token.as_str().is_none_or(|token| token.len() <= 256)
        {
            call.progress = Progress::new(json!(token), reports.clone());
        }
        if self.version.is_modern() && entry.takes_rounds() {
            let state =
                self.params.get("requestState").map(|_| string(self.params, "requestState"));
            call.answers = Answers {
                capabilities: self.meta.get(CAPABILITIES_KEY),
                responses: Some(object(self.params, "inputResponses")?),
                state: state.transpose()?,
            };
        }
        Ok(call)
    }

    /// The reply to a call without a result. `fail` words a plain failure.
    fn stopped(
        &self,
        stop: Stop,
        fail: impl FnOnce(ToolError) -> Result<Response, RpcError>,
    ) -> Result<Response, RpcError> {
        match stop {
            Stop::Asks { requests, state } => {
                let requests: Vec<_> = requests
                    .iter()
                    .map(|(key, request)| format!("{}:{request}", json!(key)))
                    .collect();
                let members = format!(
                    r#""inputRequests":{{{}}},"requestState":"{state}""#,
                    requests.join(",")
                );
                Ok(self.reply.input_required().members(members.as_bytes()))
            }
            Stop::BadState => Err(RpcError::invalid_params(
                "The requestState has expired or is not from this request. Start again without it.",
            )),
            Stop::Lacks(lacking, _) if self.version.is_modern() => {
                Err(RpcError::missing_capabilities(&lacking))
            }
            Stop::Lacks(_, error) | Stop::Failed(error) => fail(error),
        }
    }

    /// A failure as a result, so that the model reads it. It has no structured part, which
    /// clients would check against the schema of a success.
    fn failed(&self, error: ToolError) -> Response {
        let (code, message) = (error.code().as_str(), error.message());
        let (text, meta) =
            ([code, ": ", message].concat(), ["\"", CODE_KEY, "\":\"", code, "\""].concat());
        let response = self.reply.meta(&meta).write(text.len() + 128, |out| {
            put_text(out, &text);
            out.extend_from_slice(br#","isError":true"#);
        });
        Response { refusal: Some(error), ..response }
    }
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(br#""content":[{"type":"text","text":"#);
    put(out, text);
    out.extend_from_slice(b"}]");
}

pub(crate) fn progress_notification(report: Report) -> Vec<u8> {
    let Report { token, done, total, message } = report;
    let params = present(
        json!({ "progressToken": token, "progress": done, "total": total, "message": message }),
    );
    json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": params })
        .to_string()
        .into()
}
