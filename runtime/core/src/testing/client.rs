//! A client in the same process.

use std::fmt;
use std::sync::Arc;

use http::{HeaderName, HeaderValue};
use serde::Serialize;
use serde_json::{Value, json};

use crate::call::Peer;
use crate::host::Instant;
use crate::protocol::{
    Answer, CAPABILITIES_KEY, Carrier, Exchange, Protocol, VERSION_KEY, Version,
};
use crate::server::Server;
use crate::tool::{Principal, Surface, ToolError, Visit};

/// Calls a server through its real call path, without a socket. Get one from
/// [`Server::client`](crate::Server::client).
///
/// ```
/// # use toolcast::{ErrorCode, Server, mcp_tool, server_info, tools};
/// # use serde_json::json;
/// /// Double a number.
/// #[mcp_tool(read_only)]
/// async fn double(#[mcp(range(max = 100))] n: u32) -> u32 {
///     n * 2
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), toolcast::BuildError> {
/// let info = server_info!(name = "com.example/math", description = "Sums.");
/// let client = Server::builder(info).tools(tools![double]).build()?.client();
/// assert_eq!(client.call("double", json!({ "n": 4 })).await.unwrap(), json!({ "result": 8 }));
/// let refused = client.call("double", json!({ "n": 400 })).await.unwrap_err();
/// assert_eq!(refused.code(), ErrorCode::InvalidInput);
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Client {
    protocol: Arc<Protocol>,
    visit: Visit,
    meta: Value,
}

impl Server {
    /// A client that calls this server without a socket, through the same call path.
    pub fn client(&self) -> Client {
        let meta = json!({ VERSION_KEY: Version::MODERN.0, CAPABILITIES_KEY: {} });
        Client { protocol: Arc::clone(&self.0.protocol), visit: Visit::default(), meta }
    }
}

impl Client {
    /// Calls as this principal. The server's `authenticate` hook is not asked.
    pub fn signed_in(mut self, principal: Principal) -> Self {
        self.visit.principal = Some(principal);
        self
    }

    /// Calls as an agent in the page.
    pub fn in_page(mut self) -> Self {
        self.visit.surface = Surface::InPage;
        self
    }

    /// Gives the client a name.
    pub fn named(mut self, name: &str) -> Self {
        self.meta["io.modelcontextprotocol/clientInfo"] = json!({ "name": name, "version": "0" });
        self
    }

    /// Declares these client capabilities, such as `{"elicitation": {}}`.
    pub fn capabilities(mut self, capabilities: Value) -> Self {
        self.meta[CAPABILITIES_KEY] = capabilities;
        self
    }

    /// Adds a member to the `_meta` of each request.
    pub fn meta(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.meta[key] = value.into();
        self
    }

    /// Adds a header for tools to read.
    pub fn header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.visit.headers.append(name, value);
        self
    }

    /// Adds a value for `Extension<T>` parameters.
    pub fn extension<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.visit.extensions.insert(value);
        self
    }

    /// The tools that this client is shown, as `tools/list` gives them.
    pub async fn list_tools(&self) -> Vec<Value> {
        let mut reply = self.request("tools/list", json!({})).await;
        serde_json::from_value(reply["result"]["tools"].take()).unwrap_or_default()
    }

    /// Calls a tool. A success is its structured result, else its text, else its whole result.
    /// A tool that does not exist for this client is `NOT_FOUND`. A masked error keeps its cause,
    /// which `Debug` shows.
    pub async fn call(&self, name: &str, arguments: impl Serialize) -> Result<Value, ToolError> {
        #[derive(Serialize)]
        struct Params<'a, T> {
            name: &'a str,
            arguments: T,
        }
        let (mut reply, refusal) = self.exchange("tools/call", Params { name, arguments }).await;
        refusal.map_or(Ok(()), Err)?;
        match (reply["result"].take(), reply["error"]["message"].as_str()) {
            (_, Some(why)) => Err(ToolError::invalid_input(why)),
            (mut result, None) if result["structuredContent"].is_object() => {
                Ok(result["structuredContent"].take())
            }
            (mut result, None)
                if result["content"][0]["text"].is_string() && result["content"][1].is_null() =>
            {
                Ok(result["content"][0]["text"].take())
            }
            (result, None) => Ok(result),
        }
    }

    /// Sends any request in the modern era, and returns the whole JSON-RPC response.
    ///
    /// # Panics
    ///
    /// If `params` is not a struct or a map that serializes.
    pub async fn request(&self, method: &str, params: impl Serialize) -> Value {
        self.exchange(method, params).await.0
    }

    async fn exchange(&self, method: &str, params: impl Serialize) -> (Value, Option<ToolError>) {
        #[derive(Serialize)]
        struct Message<'a, T> {
            jsonrpc: &'a str,
            id: u8,
            method: &'a str,
            params: WithMeta<'a, T>,
        }
        #[derive(Serialize)]
        struct WithMeta<'a, T> {
            #[serde(rename = "_meta")]
            meta: &'a Value,
            #[serde(flatten)]
            params: T,
        }
        let message = Message {
            jsonrpc: "2.0",
            id: 1,
            method,
            params: WithMeta { meta: &self.meta, params },
        };
        self.send(serde_json::to_vec(&message).expect("the params serialize as an object")).await
    }

    async fn send(&self, message: Vec<u8>) -> (Value, Option<ToolError>) {
        let exchange = Exchange {
            visit: Box::new(self.visit.clone()),
            peer: Peer::Local,
            carrier: Carrier::InProcess,
            session: None,
            arrived: Instant::now(),
            deadline: self.protocol.engine.policy.deadline(),
            memory: self.protocol.engine.memory.grant(),
        };
        let answer = Box::pin(self.protocol.handle(message.into(), exchange, None)).await;
        let Answer::Whole(response) = answer else { return (Value::Null, None) };
        (
            serde_json::from_slice(&response.body).expect("every request is answered in JSON"),
            response.refusal.map(|refusal| refusal.error),
        )
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("principal", &self.visit.principal).finish_non_exhaustive()
    }
}
