//! A reply that is read as it comes, and a legacy client's session.

use std::time::Duration;

use axum::body::Body;
use http::StatusCode;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use toolcast::{Principal, Server};
use tower::ServiceExt;

use crate::support::{Answer, Sent, get, legacy, post};

pub struct Events {
    pub status: StatusCode,
    body: Body,
}

impl Events {
    pub async fn of(sent: Sent, server: &Server) -> Self {
        let request = sent.header("accept", "application/json, text/event-stream").build();
        let response = server.clone().oneshot(request).await.unwrap();
        Self { status: response.status(), body: response.into_body() }
    }

    /// The next message, or null at the end.
    pub async fn next(&mut self) -> Value {
        while let Some(frame) = self.body.frame().await {
            let bytes = frame.unwrap().into_data().unwrap();
            if !bytes.starts_with(b":") {
                return serde_json::from_slice(bytes.strip_prefix(b"data: ").unwrap_or(&bytes))
                    .unwrap();
            }
        }
        Value::Null
    }

    /// The URI, or else the method, of each notification until a second passes without one.
    pub async fn heard(&mut self) -> Vec<String> {
        let mut heard = Vec::new();
        while let Ok(message) = tokio::time::timeout(Duration::from_secs(1), self.next()).await {
            let about = message["params"]["uri"].as_str().or(message["method"].as_str());
            heard.push(about.unwrap_or("the end").trim_start_matches("notifications/").into());
            if about.is_none() {
                break;
            }
        }
        heard
    }

    /// The first text of the tool's result that comes next.
    pub async fn said(&mut self) -> String {
        let message = self.next().await;
        message["result"]["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("{message}"))
            .into()
    }
}

#[derive(Clone)]
pub struct Session {
    pub server: Server,
    pub id: String,
    pub principal: Option<Principal>,
}

impl Session {
    pub async fn begin(server: &Server, capabilities: Value) -> Self {
        let client = json!({ "name": "Legacy Client", "version": "1" });
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client });
        let answer = post(legacy("initialize", params)).to(server).await;
        let id = answer.header("mcp-session-id").unwrap().into();
        Self { server: server.clone(), id, principal: None }
    }

    pub fn signed_in(&self, principal: Principal) -> Self {
        Self { principal: Some(principal), ..self.clone() }
    }

    pub fn marks(&self, sent: Sent) -> Sent {
        let sent = sent.header("mcp-session-id", &self.id).from("203.0.113.7");
        self.principal.iter().cloned().fold(sent, Sent::extension)
    }

    pub async fn send(&self, message: Value) -> Answer {
        self.marks(post(message)).to(&self.server).await
    }

    pub async fn open(&self, message: Value) -> Events {
        Events::of(self.marks(post(message)), &self.server).await
    }

    pub async fn listen(&self) -> Events {
        Events::of(self.marks(get("/api/mcp")), &self.server).await
    }

    pub async fn subscribe(&self, uri: &str) -> Value {
        self.send(legacy("resources/subscribe", json!({ "uri": uri }))).await.json
    }

    /// `response` has the `result` or the `error`.
    pub async fn answer(&self, question: &Value, mut response: Value) {
        response["jsonrpc"] = "2.0".into();
        response["id"] = question["id"].clone();
        assert_eq!(self.send(response).await.status, 202);
    }
}
