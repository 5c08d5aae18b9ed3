//! Finds the client's address behind any trusted proxies.

use std::net::{IpAddr, SocketAddr};
use std::sync::Once;

use http::request::Parts;
use http::{HeaderMap, HeaderName, header};
use ipnet::IpNet;

use super::origin;
use crate::call::Peer;

pub(crate) const FORWARDED_FOR: &str = "x-forwarded-for";
pub(crate) const LOOPBACK: [&str; 2] = ["127.0.0.0/8", "::1"];

pub(crate) struct Proxies {
    trusted: Vec<IpNet>,
    header: HeaderName,
    /// Whether the site is public, so that a loopback caller may be a proxy for the whole world.
    public: bool,
    /// Each piece of advice is logged once.
    advice: [Once; 3],
}

impl Proxies {
    pub fn new(trusted: &[String], header: &str, public: bool) -> Result<Self, String> {
        let network = |text: &String| {
            let parsed = text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            parsed.map_err(|_| {
                format!(
                    "the trusted proxy `{text}` is not an address or a range like \"10.0.0.0/8\""
                )
            })
        };
        Ok(Self {
            trusted: trusted.iter().map(network).collect::<Result<_, _>>()?,
            header: header.parse().map_err(|_| format!("`{header}` is not a header's name"))?,
            advice: [const { Once::new() }; 3],
            public,
        })
    }

    pub(crate) fn peer(&self, socket: Option<SocketAddr>, parts: &Parts) -> Peer {
        let Some(direct) = socket.map(|socket| socket.ip().to_canonical()) else {
            self.advise(0, "Requests carry no peer address, so all anonymous callers share one rate limit. Serve the app with `into_make_service_with_connect_info::<SocketAddr>()`.");
            return Peer::Unknown;
        };
        let forwards = parts.headers.contains_key(&self.header);
        if forwards && self.trusts(direct) {
            // Anybody can write the hops to the left of the nearest one that is not trusted.
            let mut client = direct;
            for hop in hops(&parts.headers, &self.header) {
                let Some(hop) = hop.filter(|_| self.trusts(client)) else { break };
                client = hop;
            }
            Peer::Address(client)
        } else if forwards && is_private(direct) {
            self.advise(1, format_args!("{direct} forwards for others but is not trusted, so its anonymous callers share one rate limit. Add it to `trusted_proxies`."));
            Peer::BehindProxy
        } else if !direct.is_loopback() && !self.trusts(direct) {
            Peer::Address(direct)
        } else if !direct.is_loopback() || self.public || looks_proxied(parts) {
            self.advise(2, format_args!("A proxy does not send `{}`, so all anonymous callers share one rate limit. Make it do so, or set `client_address_header`.", self.header));
            Peer::Unknown
        } else {
            Peer::Local
        }
    }

    fn trusts(&self, address: IpAddr) -> bool {
        self.trusted.iter().any(|network| network.contains(&address))
    }

    fn advise(&self, which: usize, advice: impl std::fmt::Display) {
        self.advice[which].call_once(|| tracing::warn!("{advice}"));
    }
}

/// The addresses in a forwarding header, nearest first. One that cannot be read is `None`.
pub(crate) fn hops<'a>(
    headers: &'a HeaderMap,
    name: &HeaderName,
) -> impl Iterator<Item = Option<IpAddr>> + use<'a> {
    let is_standard = name == header::FORWARDED;
    let lines = headers.get_all(name).into_iter().rev();
    lines.flat_map(move |line| rsplit(line.as_bytes(), b',', is_standard)).map(move |hop| {
        let hop = if is_standard { forwarded_for(hop)? } else { hop };
        address(str::from_utf8(hop).ok()?.trim())
    })
}

/// The `for` of one element of `Forwarded` (RFC 7239).
fn forwarded_for(element: &[u8]) -> Option<&[u8]> {
    // With an escape in it, there is no telling from the right where a quoted string begins.
    let mut pairs = rsplit(element, b';', true).filter(|_| !element.contains(&b'\\'));
    pairs.find_map(|pair| {
        let (name, value) = pair.trim_ascii().split_at_checked("for=".len())?;
        name.eq_ignore_ascii_case(b"for=").then_some(value)
    })
}

/// Splits from the right. A proxy quotes what the client wrote, such as its host.
fn rsplit(text: &[u8], separator: u8, has_quotes: bool) -> impl Iterator<Item = &[u8]> {
    let mut is_quoted = false;
    text.rsplit(move |byte| {
        is_quoted ^= has_quotes && *byte == b'"';
        *byte == separator && !is_quoted
    })
}

/// An address that may be in quotes or brackets, and may have a port.
fn address(hop: &str) -> Option<IpAddr> {
    let hop = hop.trim_matches('"');
    let without_port = || hop.rsplit_once(':').map(|(address, _)| address);
    let parse = |text: &str| text.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    parse(hop).or_else(|| parse(without_port()?)).map(|address| address.to_canonical())
}

/// Without this, a local proxy that names no client would make the whole world a loopback caller.
fn looks_proxied(parts: &Parts) -> bool {
    let is_sign = |name: &HeaderName| {
        matches!(name.as_str(), "forwarded" | "via" | "x-real-ip" | FORWARDED_FOR)
    };
    parts.headers.keys().any(is_sign)
        || origin::host(parts).is_some_and(|host| !origin::is_loopback(host))
}

fn is_private(address: IpAddr) -> bool {
    address.is_loopback()
        || match address {
            // 100.64.0.0/10 is shared address space, which clouds use for their own proxies.
            IpAddr::V4(v4) => v4.is_private() || v4.is_link_local() || v4.to_bits() >> 22 == 0x191,
            IpAddr::V6(v6) => v6.is_unique_local() || v6.is_unicast_link_local(),
        }
}
