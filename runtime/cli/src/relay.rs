//! `relay`.

use std::num::NonZeroU32;

use serde_json::json;
use toolcast_core::{RateLimit, Relay, Transport, shutdown_signal};

use crate::listen::listen;
use crate::output::{Exit, Failure, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// The app behind the relay.
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// Where to listen.
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: String,
    /// The endpoint's path, here and on the app.
    #[arg(long, default_value = "/api/mcp")]
    path: String,
    /// Requests a minute, for each address and host.
    #[arg(long, value_name = "REQUESTS", default_value = "60")]
    rate_limit: NonZeroU32,
    /// The largest request body.
    #[arg(long, value_name = "BYTES", default_value_t = 64 * 1024)]
    max_body_bytes: usize,
    /// The NAME in the header x-NAME-mcp-transport and in the signature's label.
    #[arg(long, value_name = "NAME", default_value = "site")]
    transport_name: String,
    /// An address or range whose X-Forwarded-For is believed. Repeat it for more.
    #[arg(long, value_name = "RANGE", default_values = ["127.0.0.0/8", "::1"])]
    trusted_proxy: Vec<String>,
}

/// Without a secret every call would be refused, so it is better not to start.
pub fn transport(name: &str) -> Result<Transport, Failure> {
    match std::env::var("MCP_TRANSPORT_SECRET") {
        Ok(secret) if !secret.is_empty() => Ok(Transport::new(&secret).name(name)),
        _ => Err(Failure::usage(
            "set MCP_TRANSPORT_SECRET to the same long random text for the relay and the app",
        )),
    }
}

pub async fn run(given: Arguments, output: Output) -> Result<Exit, Failure> {
    let relay = Relay::builder(&given.upstream, transport(&given.transport_name)?)
        .path(&given.path)
        .rate_limit(RateLimit::per_minute(given.rate_limit.get()))
        .max_body_bytes(given.max_body_bytes)
        .trusted_proxies(given.trusted_proxy);
    let relay = relay.build().map_err(Failure::usage)?;
    let (listener, origin) = listen(&given.listen).await?;
    let endpoint = format!("{origin}{}", given.path);
    let upstream = given.upstream;
    let text = format!("Relaying {endpoint} to {upstream}");
    output.print(&json!({ "endpoint": endpoint, "upstream": upstream }), &text);
    relay.serve_on(listener, shutdown_signal()).await;
    Ok(Exit::Success)
}
