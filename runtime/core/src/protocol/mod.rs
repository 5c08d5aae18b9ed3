//! JSON-RPC and both eras of MCP: bytes in, bytes out, and no HTTP framework.

mod complete;
pub(crate) mod connection;
pub(crate) mod content;
mod envelope;
pub(crate) mod error;
mod invoke;
pub(crate) mod listing;
mod mirrors;
mod outcome;
mod pretty;
mod reply;
pub(crate) mod version;

use std::pin::pin;

use bytes::Bytes;
use http::StatusCode;
use tokio::sync::mpsc;

use self::connection::{Connection, unless_cancelled};
use self::envelope::Envelope;
use self::error::{RpcError, status_of};
use self::listing::Listings;
use self::mirrors::Mirrors;
use self::outcome::Awaited;
pub(crate) use self::outcome::progress_notification;
use self::reply::Replier;
use self::version::Version;
use crate::call::Engine;
use crate::call::memory::Grant;
use crate::call::peer::{Payer, Peer};
use crate::call::refusal::Refusal;
use crate::host::Instant;
use crate::json::{self, IdScanner, Json};
use crate::tool::caller::{Caller, Visit};
use crate::tool::info::ServerInfo;
use crate::tool::progress::Report;

pub(crate) struct Protocol {
    pub engine: Engine,
    pub info: ServerInfo,
    pub settings: Settings,
    listings: Listings,
    mirrors: Mirrors,
}

pub(crate) struct Settings {
    pub max_message_bytes: usize,
    pub max_depth: usize,
    pub strict_headers: bool,
    pub pretty_text: bool,
}

/// What a surface knows of a message beside its bytes.
pub(crate) struct Exchange<'a> {
    pub visit: Box<Visit>,
    pub peer: Peer,
    pub carrier: Carrier<'a>,
    pub arrived: Instant,
    pub memory: Grant,
    /// Where progress reports go, if the surface can deliver them.
    pub reports: Option<mpsc::Sender<Report>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Carrier<'a> {
    /// Headers mirror parts of the message.
    Http,
    /// Many messages share one stream.
    Stream(&'a Connection),
    InProcess,
}

pub(crate) struct Response {
    /// The status that the protocol prescribes over HTTP.
    pub status: StatusCode,
    /// One line of JSON, or nothing where no reply is due.
    pub body: Vec<u8>,
    /// Why the call path refused, for a surface that also says so in headers, and for tests.
    pub refusal: Option<Refusal>,
}

impl Response {
    const SILENT: Self = Self { status: StatusCode::ACCEPTED, body: Vec::new(), refusal: None };
}

/// Who sent a message, and how it came.
struct Sender<'a> {
    caller: Caller,
    peer: Peer,
    carrier: Carrier<'a>,
    arrived: Instant,
    memory: &'a Grant,
    reports: Option<mpsc::Sender<Report>>,
}

/// A well-formed request.
struct Request<'a> {
    sender: &'a Sender<'a>,
    id: Json<'a>,
    params: Json<'a>,
    meta: Json<'a>,
    version: Version,
    reply: Replier<'a>,
}

/// A request once its message is needed no more.
#[expect(clippy::large_enum_variant, reason = "it is matched at once, and never stored")]
enum Step {
    Answered(Response),
    Calling(Awaited),
}

impl Protocol {
    pub fn new(engine: Engine, info: ServerInfo, settings: Settings) -> Self {
        let (listings, mirrors) =
            (Listings::new(&engine.catalog, &info), Mirrors::new(&engine.catalog));
        Self { engine, info, settings, listings, mirrors }
    }

    pub async fn handle(&self, message: Bytes, exchange: Exchange<'_>) -> Response {
        let Exchange { mut visit, peer, carrier, arrived, mut memory, reports } = exchange;
        let payer = Payer::of(peer, visit.principal.as_ref());
        let tape = match self.parse(&message, payer, &mut memory) {
            Ok(tape) => tape,
            Err(error) => return error.answering(IdScanner::scan(&message)),
        };
        let tracked = match (carrier, Envelope::id_of(tape.root())) {
            (Carrier::Stream(connection), Some(id)) => Some(connection.track(id)),
            _ => None,
        };
        visit.client_name = client_name(tape.root(), carrier);
        let step = {
            let caller = Caller::new(*visit, &self.engine.provided);
            let sender = Sender { caller, peer, carrier, arrived, memory: &memory, reports };
            unless_cancelled(tracked.as_ref(), pin!(self.begin(tape.root(), &sender))).await
        };
        // A function may run for long, and its arguments are built.
        drop(tape);
        drop(message);
        let response = match step {
            Some(Step::Answered(response)) => Some(response),
            Some(Step::Calling(call)) => {
                unless_cancelled(tracked.as_ref(), pin!(self.finish(call, memory))).await
            }
            None => None,
        };
        response.unwrap_or(Response::SILENT)
    }

    /// The reply to a message whose credentials could not be checked, or did not hold.
    pub fn refuse(&self, message: &[u8], peer: Peer, refusal: Refusal) -> Response {
        let refusal = self.engine.limits.take_other(Payer::at(peer)).err().unwrap_or(refusal);
        let status = status_of(refusal.error.code());
        RpcError::from(refusal).with_status(status).answering(IdScanner::scan(message))
    }

    fn parse<'a>(
        &self,
        message: &'a [u8],
        payer: Option<Payer<'_>>,
        memory: &mut Grant,
    ) -> Result<json::Tape<'a>, RpcError> {
        let limits = &self.engine.limits;
        limits.admit_message(payer, message.len())?;
        let parsed = memory.parse(message).map_err(RpcError::from);
        let parsed = parsed.and_then(|()| Ok(json::parse(message, self.settings.max_depth)?));
        parsed.map_err(|error| limits.take_other(payer).map_or_else(RpcError::from, |()| error))
    }

    /// Does all that needs the message.
    async fn begin(&self, message: Json<'_>, sender: &Sender<'_>) -> Step {
        let refuse =
            |error: RpcError| Step::Answered(error.into_response(Envelope::id_of(message)));
        let step = match self.accept(message, sender) {
            Ok(Some((method, request))) => {
                self.answer(method, &request).await.unwrap_or_else(refuse)
            }
            Ok(None) => Step::Answered(Response::SILENT),
            // Only HTTP has a way to refuse a notification.
            Err(_)
                if Envelope::is_notification(message)
                    && !matches!(sender.carrier, Carrier::Http) =>
            {
                Step::Answered(Response::SILENT)
            }
            Err(error) => refuse(error),
        };
        if matches!(&step, Step::Calling(call) if !call.begun.was_turned_away()) {
            return step;
        }
        let payer = Payer::of(sender.peer, sender.caller.principal());
        match (self.engine.limits.take_other(payer), &step) {
            (Err(refusal), Step::Answered(_)) => refuse(refusal.into()),
            _ => step,
        }
    }

    /// Checks what every message must get right. A notification is then done with.
    fn accept<'a>(
        &'a self,
        message: Json<'a>,
        sender: &'a Sender<'a>,
    ) -> Result<Option<(&'a str, Request<'a>)>, RpcError> {
        let envelope = Envelope::read(message)?;
        let Envelope { id, method, params, meta } = envelope;
        let version = match sender.carrier {
            Carrier::Http => {
                let headers = sender.caller.headers();
                let version = Version::of(&envelope, Some(headers), Version::UNSTATED)?;
                mirrors::check_envelope(
                    &envelope,
                    headers,
                    self.requires_mirrors(version) && id.is_some(),
                )?;
                version
            }
            Carrier::Stream(connection) => Version::of(&envelope, None, connection.handshake().0)?,
            Carrier::InProcess => Version::of(&envelope, None, Version::UNSTATED)?,
        };
        let Some(id) = id else {
            if let (Carrier::Stream(connection), "notifications/cancelled") =
                (sender.carrier, method)
            {
                connection.cancel(params.get("requestId"));
            }
            return Ok(None);
        };
        let reply = Replier::new(id, version, &self.listings.server_meta);
        Ok(Some((method, Request { sender, id, params, meta, version, reply })))
    }

    fn requires_mirrors(&self, version: Version) -> bool {
        self.settings.strict_headers && version.is_modern()
    }

    async fn answer(&self, method: &str, request: &Request<'_>) -> Result<Step, RpcError> {
        let serves = &self.listings.serves;
        let legacy = !request.version.is_modern();
        let response = match method {
            "tools/call" if serves.tools => return self.call_tool(request).await,
            // Boxed, so that their size is not a cost of every tool call.
            "prompts/get" if serves.prompts => return Box::pin(self.get_prompt(request)).await,
            "resources/read" if serves.resources => {
                return Box::pin(self.read_resource(request)).await;
            }
            "completion/complete" if serves.completions => Box::pin(self.complete(request)).await?,
            "tools/list" if serves.tools => self.list("tools", request)?,
            "prompts/list" if serves.prompts => self.list("prompts", request)?,
            "resources/list" if serves.resources => self.list("resources", request)?,
            "resources/templates/list" if serves.resources => {
                self.list("resourceTemplates", request)?
            }
            "server/discover" => self.discover(request),
            "initialize" if legacy => self.initialize(request),
            "ping" if legacy => request.reply.members(b""),
            _ => return Err(RpcError::method_not_found(method, request.version)),
        };
        Ok(Step::Answered(response))
    }
}

/// What the client calls itself: in this message, or else in its handshake.
fn client_name(message: Json<'_>, carrier: Carrier<'_>) -> Option<String> {
    let meta = message.get("params").and_then(|params| params.get("_meta"));
    let client = meta.and_then(|meta| meta.get("io.modelcontextprotocol/clientInfo"));
    client.and_then(envelope::client_name).or_else(|| match carrier {
        Carrier::Stream(connection) => connection.handshake().1,
        _ => None,
    })
}
