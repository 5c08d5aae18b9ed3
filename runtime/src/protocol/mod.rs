//! JSON-RPC and both eras of MCP: bytes in, bytes out, and no HTTP framework.

mod complete;
pub(crate) mod connection;
pub(crate) mod content;
mod envelope;
pub(crate) mod error;
mod invoke;
pub(crate) mod listing;
mod mirrors;
mod pretty;
mod reply;
pub(crate) mod version;

use http::StatusCode;
use tokio::sync::mpsc;

use self::connection::Connection;
use self::envelope::Envelope;
use self::error::{RpcError, status_of};
pub(crate) use self::invoke::progress_notification;
use self::listing::Listings;
use self::mirrors::Mirrors;
use self::reply::Replier;
use self::version::Version;
use crate::call::Engine;
use crate::call::rate::Peer;
use crate::json::{self, IdScanner, Json};
use crate::tool::caller::{Caller, Visit};
use crate::tool::error::ToolError;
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
    pub refusal: Option<ToolError>,
}

impl Response {
    const SILENT: Self = Self { status: StatusCode::ACCEPTED, body: Vec::new(), refusal: None };
}

/// A well-formed request.
struct Request<'a> {
    params: Json<'a>,
    meta: Json<'a>,
    version: Version,
    caller: Caller,
    peer: Peer,
    carrier: Carrier<'a>,
    reports: Option<mpsc::Sender<Report>>,
    reply: Replier<'a>,
}

impl Protocol {
    pub fn new(engine: Engine, info: ServerInfo, settings: Settings) -> Self {
        let (listings, mirrors) =
            (Listings::new(&engine.catalog, &info), Mirrors::new(&engine.catalog));
        Self { engine, info, settings, listings, mirrors }
    }

    pub async fn handle(&self, message: &[u8], exchange: Exchange<'_>) -> Response {
        let tape = match json::parse(message, self.settings.max_depth) {
            Ok(tape) => tape,
            Err(error) => return RpcError::from(error).answering(IdScanner::scan(message)),
        };
        let (message, carrier) = (tape.root(), exchange.carrier);
        let accepted = Envelope::read(message)
            .and_then(|envelope| Ok((envelope, self.accept(&envelope, exchange)?)));
        let (Envelope { id, method, params, .. }, request) = match accepted {
            Ok(accepted) => accepted,
            // Only HTTP has a way to refuse a notification.
            Err(_) if Envelope::is_notification(message) && !matches!(carrier, Carrier::Http) => {
                return Response::SILENT;
            }
            Err(error) => return error.into_response(Envelope::id_of(message)),
        };
        let answered = match (id, carrier) {
            (None, Carrier::Stream(connection)) if method == "notifications/cancelled" => {
                connection.cancel(params.get("requestId"));
                Ok(Response::SILENT)
            }
            (None, _) => Ok(Response::SILENT),
            (Some(id), Carrier::Stream(connection)) => {
                let answer = Box::pin(self.answer(method, &request));
                connection.until_cancelled(id, answer).await.unwrap_or(Ok(Response::SILENT))
            }
            (Some(_), _) => self.answer(method, &request).await,
        };
        answered.unwrap_or_else(|error| error.into_response(id))
    }

    /// The reply to a message whose credentials could not be checked, or did not hold.
    pub fn refuse(&self, message: &[u8], error: ToolError) -> Response {
        let status = status_of(error.code());
        RpcError::from(error).with_status(status).answering(IdScanner::scan(message))
    }

    /// Checks what every message must get right, and works out its version and its caller.
    fn accept<'a>(
        &'a self,
        envelope: &Envelope<'a>,
        exchange: Exchange<'a>,
    ) -> Result<Request<'a>, RpcError> {
        let Exchange { mut visit, peer, carrier, reports } = exchange;
        let (assumed, known_name) = match carrier {
            Carrier::Stream(connection) => connection.handshake(),
            _ => (Version::UNSTATED, None),
        };
        let headers = matches!(carrier, Carrier::Http).then_some(&visit.headers);
        let version = Version::of(envelope, headers, assumed)?;
        if let Some(headers) = headers {
            let required = self.requires_mirrors(version) && envelope.id.is_some();
            mirrors::check_envelope(envelope, headers, required)?;
        }
        let client = envelope.meta.get("io.modelcontextprotocol/clientInfo");
        visit.client_name = client.and_then(envelope::client_name).or(known_name);
        let Envelope { id, params, meta, .. } = *envelope;
        let caller = Caller::new(*visit, &self.engine.provided);
        let reply = Replier::new(id.unwrap_or(Json::NULL), version, &self.listings.server_meta);
        Ok(Request { params, meta, version, caller, peer, carrier, reports, reply })
    }

    fn requires_mirrors(&self, version: Version) -> bool {
        self.settings.strict_headers && version.is_modern()
    }

    async fn answer(&self, method: &str, request: &Request<'_>) -> Result<Response, RpcError> {
        let (serves, legacy) = (&self.listings.serves, !request.version.is_modern());
        match method {
            "tools/call" if serves.tools => self.call_tool(request).await,
            "tools/list" if serves.tools => self.list("tools", request),
            "server/discover" => Ok(self.discover(request)),
            "initialize" if legacy => Ok(self.initialize(request)),
            "ping" if legacy => Ok(request.reply.members(b"")),
            "prompts/list" if serves.prompts => self.list("prompts", request),
            "resources/list" if serves.resources => self.list("resources", request),
            "resources/templates/list" if serves.resources => {
                self.list("resourceTemplates", request)
            }
            // Boxed, so that their size is not a cost of every tool call.
            "prompts/get" if serves.prompts => Box::pin(self.get_prompt(request)).await,
            "resources/read" if serves.resources => Box::pin(self.read_resource(request)).await,
            "completion/complete" if serves.completions => Box::pin(self.complete(request)).await,
            _ => Err(RpcError::method_not_found(method, request.version)),
        }
    }
}
