//! What the tests share.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use http::{HeaderMap, Request, StatusCode};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use toolcast::{Client, ErrorCode, Registry, Server, ServerBuilder, ToolError, server_info};
use tower::ServiceExt;

pub const SECRET: &str = "0f3a9c1e7b5d2486a1c3e5f7092b4d6f8e0a1b2c";
pub const MODERN: &str = "2026-07-28";

pub fn builder(tools: Registry) -> ServerBuilder {
    Server::builder(server_info!(name = "com.example/test", description = "A server under test."))
        .tools(tools)
}

pub fn server(tools: Registry) -> Server {
    builder(tools).build().unwrap()
}

pub fn client(tools: Registry) -> Client {
    server(tools).client()
}

/// The message of a call that must have failed with this code.
#[track_caller]
pub fn refusal(result: Result<Value, ToolError>, code: ErrorCode) -> String {
    let error = result.unwrap_err();
    assert_eq!(error.code(), code, "{error}");
    error.message().to_owned()
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in {:?}", text.as_ref());
}

pub fn legacy(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

pub fn modern(method: &str, mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    legacy(method, params)
}

pub fn call(name: &str, arguments: Value) -> Value {
    legacy("tools/call", json!({ "name": name, "arguments": arguments }))
}

/// An HTTP request that is being put together.
#[must_use]
pub struct Sent(http::request::Builder, Body);

pub fn request(method: &str, path: &str) -> Sent {
    Sent(
        Request::builder().method(method).uri(path).header("host", "localhost:3000"),
        Body::empty(),
    )
}

pub fn get(path: &str) -> Sent {
    request("GET", path)
}

pub fn post(message: impl ToString) -> Sent {
    request("POST", "/api/mcp").json(message)
}

impl Sent {
    pub fn json(self, message: impl ToString) -> Self {
        self.header("content-type", "application/json").body(message.to_string())
    }

    pub fn body(self, body: impl Into<Body>) -> Self {
        Self(self.0, body.into())
    }

    /// Sets a header, in the place of any of that name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.0.headers_mut().unwrap().remove(name);
        self.also(name, value)
    }

    pub fn also(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value.as_bytes()), self.1)
    }

    pub fn extension(self, value: impl Clone + Send + Sync + 'static) -> Self {
        Self(self.0.extension(value), self.1)
    }

    pub fn from(self, address: &str) -> Self {
        self.extension(SocketAddr::new(address.parse().unwrap(), 50_000))
    }

    pub fn build(self) -> Request<Body> {
        self.0.body(self.1).unwrap()
    }

    pub async fn to<S>(self, service: &S) -> Answer
    where
        S: tower::Service<
                Request<Body>,
                Response = http::Response<Body>,
                Error = std::convert::Infallible,
            > + Clone,
    {
        let (parts, body) = service.clone().oneshot(self.build()).await.unwrap().into_parts();
        let text = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
        Answer {
            status: parts.status,
            headers: parts.headers,
            json: serde_json::from_str(&text).unwrap_or_default(),
            text,
        }
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The HTTP status and the JSON-RPC error code.
    pub fn codes(&self) -> (u16, Option<i64>) {
        (self.status.as_u16(), self.json["error"]["code"].as_i64())
    }

    /// The first text block of a tool's result.
    pub fn said(&self) -> &str {
        self.json["result"]["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("no text in {}", self.text))
    }
}

pub async fn listener() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// Collects what is logged on this thread while it lives.
pub struct Log(
    Arc<Mutex<Vec<u8>>>,
    #[expect(dead_code, reason = "it works by living")] tracing::subscriber::DefaultGuard,
);

impl Log {
    pub fn start() -> Self {
        struct Sink(Arc<Mutex<Vec<u8>>>);

        impl io::Write for Sink {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.0.lock().unwrap().write(bytes)
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        // With no global subscriber, another test's thread could switch a log line off for everyone.
        let _already_set = tracing::subscriber::set_global_default(
            tracing_subscriber::fmt().with_writer(io::sink).finish(),
        );
        let lines = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&lines);
        let subscriber =
            tracing_subscriber::fmt().with_writer(move || Sink(Arc::clone(&sink))).finish();
        Self(lines, tracing::subscriber::set_default(subscriber))
    }

    pub fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

/// Waits for something that another task or thread does.
pub async fn until(condition: impl Fn() -> bool) {
    for _ in 0..2000 {
        if condition() {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    panic!("it did not happen within ten seconds");
}
