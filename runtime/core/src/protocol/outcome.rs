//! Words how a call ended.

use std::sync::Arc;

use serde_json::json;

use super::error::RpcError;
use super::listing::present;
use super::pretty::put_text_copy;
use super::reply::{Cache, Replier, put};
use super::version::Version;
use super::{Protocol, Response, content};
use crate::call::Begun;
use crate::call::ending::{Reply, Stop};
use crate::call::memory::Grant;
use crate::call::refusal::{Refusal, Remedy};
use crate::json::{Json, Node};
use crate::tool::catalog::{CEILING, Entry};
use crate::tool::content::{Body, Message};
use crate::tool::definition::Role;
use crate::tool::error::ErrorCode;
use crate::tool::progress::Report;
use crate::tool::returns::Output;

/// Where a failed result's `_meta` has its code.
const CODE_KEY: &str = "dev.toolcast/code";

/// A call, and what its reply needs of the request.
pub(super) struct Awaited {
    pub id: Node<'static>,
    pub version: Version,
    pub entry: Arc<Entry>,
    /// That of a resource.
    pub uri: String,
    pub begun: Begun,
}

impl Protocol {
    pub(super) async fn finish(&self, call: Awaited, memory: Grant) -> Response {
        let Awaited { id, version, entry, uri, begun } = call;
        let ending = begun.end(memory).await;
        let id = Json::scalar(&id);
        let reply = Replier::new(id, version, &self.listings.server_meta);
        let refusal = match (ending, entry.spec.role) {
            (Ok(Reply::Confirm(json)), _) => {
                return self.structured(reply, &json, entry.budget.min(CEILING));
            }
            (Ok(Reply::Result(output)), Role::Tool) => {
                return self.tool_result(reply, &entry, output, version);
            }
            (Ok(Reply::Result(output)), Role::Prompt) => {
                return prompt_result(reply, &entry, output, version);
            }
            (Ok(Reply::Result(output)), Role::Resource { mime_type, .. }) => {
                return resource_result(reply, &entry, output, &uri, mime_type);
            }
            (Err(Stop::Asks { requests, state }), _) => {
                let requests: Vec<_> = requests
                    .iter()
                    .map(|(key, request)| format!("{}:{request}", json!(key)))
                    .collect();
                let members = format!(
                    r#""inputRequests":{{{}}},"requestState":"{state}""#,
                    requests.join(",")
                );
                return reply.input_required().members(members.as_bytes());
            }
            (Err(Stop::BadState), _) => {
                let message = "The requestState has expired or is not from this request. Start again without it.";
                return RpcError::invalid_params(message).into_response(Some(id));
            }
            (Err(Stop::Lacks(lacking, _)), _) if version.is_modern() => {
                return RpcError::missing_capabilities(&lacking).into_response(Some(id));
            }
            (Err(Stop::Lacks(_, error)), _) => error.into(),
            (Err(Stop::Failed(refusal)), _) => refusal,
        };
        match entry.spec.role {
            Role::Tool if !matches!(refusal.remedy, Remedy::Wait(_)) => failed(reply, refusal),
            Role::Resource { .. } if refusal.error.code() == ErrorCode::NotFound => {
                RpcError::resource_not_found(&uri, refusal.error.to_string(), version)
                    .into_response(Some(id))
            }
            _ => RpcError::from(refusal).into_response(Some(id)),
        }
    }

    fn tool_result(
        &self,
        reply: Replier<'_>,
        entry: &Entry,
        output: Output,
        version: Version,
    ) -> Response {
        match output {
            Output::Json(json) => self.structured(reply, &json, entry.text_budget),
            Output::Text(text) => reply.write(text.len() + 64, |out| put_text(out, &text)),
            Output::Content(blocks) => {
                let blocks: Vec<_> =
                    blocks.into_iter().map(|block| content::block(block, version)).collect();
                reply.object(&json!({ "content": blocks }))
            }
            _ => unreachable!("nothing else compiles as a tool's result"),
        }
    }

    /// A structured result goes out twice, because some clients show only one of the copies.
    fn structured(&self, reply: Replier<'_>, json: &[u8], budget: usize) -> Response {
        reply.write(json.len() * 3 + 64, |out| {
            out.extend_from_slice(br#""content":[{"type":"text","text":""#);
            put_text_copy(out, json, self.settings.pretty_text, budget);
            out.extend_from_slice(br#""}],"structuredContent":"#);
            out.extend_from_slice(json);
        })
    }
}

fn prompt_result(reply: Replier<'_>, entry: &Entry, output: Output, version: Version) -> Response {
    let messages = match output {
        Output::Text(text) => vec![Message::user(text)],
        Output::Messages(messages) => messages,
        _ => unreachable!("nothing else compiles as a prompt's result"),
    };
    let message = |Message { role, content }| json!({ "role": role, "content": content::block(content, version) });
    let messages: Vec<_> = messages.into_iter().map(message).collect();
    reply.object(&json!({ "description": entry.description, "messages": messages }))
}

fn resource_result(
    reply: Replier<'_>,
    entry: &Entry,
    output: Output,
    uri: &str,
    mime_type: Option<&str>,
) -> Response {
    let (usual_type, body) = match output {
        Output::Text(text) => ("text/plain", Body::Text(text)),
        Output::Bytes(bytes) => ("application/octet-stream", Body::Bytes(bytes)),
        Output::Json(json) => {
            ("application/json", Body::Text(String::from_utf8_lossy(&json).into()))
        }
        _ => unreachable!("nothing else compiles as a resource's result"),
    };
    let seconds = entry.spec.cache_seconds.filter(|_| !entry.asks);
    let cache =
        Cache { seconds: seconds.unwrap_or(0), public: seconds.is_some() && !entry.is_personal() };
    let contents = content::contents(uri, mime_type.unwrap_or(usual_type), body);
    reply.cached(cache).object(&json!({ "contents": [contents] }))
}

/// A failure as a result, so that the model reads it. It has no structured part, which clients
/// would check against the schema of a success.
fn failed(reply: Replier<'_>, refusal: Refusal) -> Response {
    let code = refusal.error.code().as_str();
    let text = [code, ": ", refusal.error.message()].concat();
    let meta = ["\"", CODE_KEY, "\":\"", code, "\""].concat();
    let response = reply.meta(&meta).write(text.len() + 128, |out| {
        put_text(out, &text);
        out.extend_from_slice(br#","isError":true"#);
    });
    Response { refusal: Some(refusal), ..response }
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
