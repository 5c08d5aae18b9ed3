//! The server that the command line names.

use std::net::IpAddr;

use http::{HeaderName, HeaderValue};
use reqwest::Url;

#[derive(clap::Args)]
pub struct Target {
    /// A site's URL, or its MCP endpoint's.
    #[arg(value_parser = url)]
    pub url: Url,
    /// Send this header, such as 'Authorization: Bearer …'. Only the URL's own origin gets it.
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE", value_parser = header)]
    pub headers: Vec<(HeaderName, HeaderValue)>,
    /// How long each request may take.
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    pub timeout: u64,
}

fn url(text: &str) -> Result<Url, String> {
    let parse = |text: &str| Url::parse(text).map_err(|error| error.to_string());
    let url = if text.contains("://") || text.starts_with('/') {
        parse(text)?
    } else {
        let plain = parse(&format!("http://{text}"))?;
        if is_local(&plain) { plain } else { parse(&format!("https://{text}"))? }
    };
    matches!(url.scheme(), "http" | "https").then_some(url).ok_or("it must be http or https".into())
}

fn header(text: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let pair = |(name, value): (&str, &str)| Some((name.parse().ok()?, value.trim().parse().ok()?));
    text.split_once(':').and_then(pair).ok_or("write it as 'Name: value'")
}

pub fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_here =
        |address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified();
    host.rsplit('.').next() == Some("localhost") || host.parse().is_ok_and(is_here)
}
