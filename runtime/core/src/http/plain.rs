//! Plain routes, for callers that speak no MCP: `<endpoint>/tools/<name>`.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::respond::{self, EarlyReply, JSON, Tagged};
use super::{Admitted, Endpoint, RequestBody, Response, body};
use crate::call::Call;
use crate::call::ending::{Reply, Stop};
use crate::call::memory::Grant;
use crate::call::peer::Payer;
use crate::call::refusal::Refusal;
use crate::call::rounds::Answers;
use crate::host::Instant;
use crate::json::{self, Json, Tape};
use crate::protocol::content;
use crate::protocol::error::status_of;
use crate::protocol::version::Version;
use crate::shape::Holds;
use crate::shape::meter::Excess;
use crate::tool::caller::{Caller, Surface};
use crate::tool::catalog::Entry;
use crate::tool::definition::Role;
use crate::tool::error::ToolError;
use crate::tool::progress::Progress;
use crate::tool::returns::Output;

impl Endpoint {
    pub(super) async fn plain(
        &self,
        request: Admitted,
        uri: Box<Uri>,
        body: impl RequestBody,
    ) -> Result<Response, EarlyReply> {
        let Admitted { method, peer, mut visit } = request;
        let engine = &self.protocol.engine;
        let mut memory = engine.memory.grant_to(peer);
        let posted = match method {
            Method::POST => {
                body::require_json(&visit.headers)?;
                let limit = self.protocol.settings.max_message_bytes;
                Some(body::read(body, limit, self.timeouts.read, &mut memory).await?)
            }
            Method::GET | Method::HEAD => None,
            _ => return Ok(respond::method_not_allowed("GET, POST, OPTIONS")),
        };
        let arrived = Instant::now();
        // What never becomes a call has a limit of its own.
        let turn_away = |payer, refusal, surface| {
            Box::new(
                self.failure(&engine.limits.take_other(payer).err().unwrap_or(refusal), surface),
            )
        };
        let identified = self.identify(&mut visit, arrived).await;
        identified.map_err(|refusal| turn_away(Payer::at(peer), refusal, Surface::Remote))?;
        let caller = Caller::new(*visit, &engine.provided);
        let payer = Payer::of(peer, caller.principal());
        let refuse = |refusal| turn_away(payer, refusal, caller.surface());
        let name = uri.path().rsplit('/').next().unwrap_or_default();
        let found = engine.find(Role::Tool, name, &caller);
        let entry = found.map_err(|why| refuse(ToolError::not_found(why).into()))?;
        let textual = posted.is_none();
        // A link can make a GET, and logs keep its query.
        if textual && (!entry.spec.hints.read_only || entry.input.declared.holds.any(Holds::SECRET))
        {
            return Ok(respond::method_not_allowed("POST, OPTIONS"));
        }
        let begun = {
            let query = || query_as_json(entry, uri.query().unwrap_or_default()).map(Into::into);
            let not_text = || {
                refuse(ToolError::invalid_input("The query is not percent-encoded UTF-8.").into())
            };
            let sent = posted.or_else(query).ok_or_else(not_text)?;
            let sent = self.parse_arguments(&sent, payer, &mut memory).map_err(refuse)?;
            let call = Call {
                entry,
                arguments: if sent.root().is_null() { Json::EMPTY_OBJECT } else { sent.root() },
                textual,
                caller: caller.clone(),
                peer,
                arrived,
                memory: &memory,
                progress: Progress::default(),
                answers: Answers::default(),
            };
            engine.begin(call).await
        };
        if begun.was_turned_away() {
            let _refused_already = engine.limits.take_other(payer);
        }
        let value = match begun.end(memory).await {
            Ok(Reply::Confirm(json) | Reply::Result(Output::Json(json))) => json,
            Ok(Reply::Result(Output::Text(text))) => json!({ "result": text }).to_string().into(),
            Ok(Reply::Result(Output::Content(blocks))) => {
                let blocks = blocks.into_iter().map(|block| content::block(block, Version::MODERN));
                json!({ "content": blocks.collect::<Value>() }).to_string().into()
            }
            Err(Stop::Failed(refusal)) => return Ok(self.failure(&refusal, caller.surface())),
            Err(Stop::Lacks(_, error)) => return Ok(self.failure(&error.into(), caller.surface())),
            _ => unreachable!("a tool returns nothing else, and this caller cannot be asked"),
        };
        Ok(match entry.spec.cache_seconds.filter(|_| textual) {
            Some(seconds) => cacheable(value, entry, seconds, caller.headers()),
            None => unstored(StatusCode::OK, value),
        })
    }

    fn parse_arguments<'a>(
        &self,
        sent: &'a [u8],
        payer: Option<Payer<'_>>,
        memory: &mut Grant,
    ) -> Result<Tape<'a>, Refusal> {
        self.protocol.engine.limits.admit_message(payer, sent.len())?;
        memory.parse(sent).map_err(|excess| match excess {
            Excess::Busy => Refusal::busy(),
            _ => ToolError::invalid_input("There are too many values to hold in memory.").into(),
        })?;
        let parsed = json::parse(
            if sent.is_empty() { b"{}" } else { sent },
            self.protocol.settings.max_depth,
        );
        parsed.map_err(|error| ToolError::invalid_input(error.to_string()).into())
    }

    fn failure(&self, refusal: &Refusal, surface: Surface) -> Response {
        let error = &refusal.error;
        let body =
            json!({ "error": { "code": error.code().as_str(), "message": error.message() } });
        let mut response = unstored(status_of(error.code()), body.to_string().into());
        self.explain(&mut response, refusal, surface);
        response
    }
}

fn unstored(status: StatusCode, body: Vec<u8>) -> Response {
    let headers =
        [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    respond::with(respond::json(status, body), headers)
}

fn cacheable(value: Vec<u8>, entry: &Entry, seconds: u32, request: &HeaderMap) -> Response {
    let (control, vary) = if entry.is_personal() || !entry.spec.access.remote {
        (format!("private, max-age={seconds}"), "Origin, Cookie, Authorization")
    } else {
        (format!("public, max-age={seconds}"), "Origin")
    };
    let mut response =
        respond::with(Tagged::new(value).respond(request, JSON), [(header::VARY, vary)]);
    let control = HeaderValue::try_from(control).expect("it is plain text");
    response.headers_mut().insert(header::CACHE_CONTROL, control);
    response
}

/// The query as an object of strings. A list takes its key once for each item, or once as JSON.
/// Any other key that is repeated stays repeated, for the validator to refuse.
fn query_as_json(entry: &Entry, query: &str) -> Option<String> {
    let decode = |text: &str| {
        Some(percent_decode_str(&text.replace('+', " ")).decode_utf8().ok()?.into_owned())
    };
    let (mut members, mut lists) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let (key, value) = (decode(key)?, decode(value)?);
        let is_list = entry.argument(&key).is_some_and(|argument| argument.is_list);
        if is_list && !value.is_empty() && !value.starts_with('[') {
            lists.entry(key).or_default().push(value);
        } else {
            members.push(format!("{}:{}", json!(key), json!(value)));
        }
    }
    members.extend(lists.iter().map(|(key, items)| format!("{}:{}", json!(key), json!(items))));
    Some(format!("{{{}}}", members.join(",")))
}
