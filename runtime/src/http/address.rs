//! Finds the client's address behind any trusted proxies.

use std::net::{IpAddr, SocketAddr};
use std::sync::Once;

use axum::extract::ConnectInfo;
use http::request::Parts;
use http::{HeaderMap, HeaderName};
use ipnet::IpNet;

use super::origin;
use crate::call::rate::Peer;

pub(crate) const FORWARDED_FOR: &str = "x-forwarded-for";
pub(crate) const LOOPBACK: [&str; 2] = ["127.0.0.0/8", "::1"];

pub(crate) struct Proxies {
    trusted: Vec<IpNet>,
    header: HeaderName,
    /// Whether the site is public, so that a loopback caller is more likely a proxy than not.
    public: bool,
    /// Each piece of advice is logged once.
    advice: [Once; 4],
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
            advice: [const { Once::new() }; 4],
            public,
        })
    }

    pub(super) fn peer(&self, socket: Option<SocketAddr>, parts: &Parts) -> Peer {
        let given = || {
            parts
                .extensions
                .get()
                .map(|ConnectInfo(socket)| socket)
                .or(parts.extensions.get())
                .copied()
        };
        let Some(direct) = socket.or_else(given).map(|socket| socket.ip().to_canonical()) else {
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
        } else if !direct.is_loopback() {
            Peer::Address(direct)
        } else if looks_proxied(parts) {
            self.advise(2, format_args!("A local proxy does not send `{}`, so all anonymous callers share one rate limit. Make it do so, or set `client_address_header`.", self.header));
            Peer::Unknown
        } else {
            if self.public {
                self.advise(3, format_args!("A loopback caller is exempt from rate limits. If it is a proxy, make it send `{}`.", self.header));
            }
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
pub(super) fn hops<'a>(
    headers: &'a HeaderMap,
    name: &HeaderName,
) -> impl Iterator<Item = Option<IpAddr>> + use<'a> {
    let lines = headers.get_all(name).into_iter().rev();
    lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b',')).map(|hop| {
        let hop = str::from_utf8(hop).ok()?.trim();
        let address = hop.parse::<SocketAddr>().map(|socket| socket.ip());
        address
            .or_else(|_| hop.trim_matches(['[', ']']).parse())
            .ok()
            .map(|address| address.to_canonical())
    })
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
