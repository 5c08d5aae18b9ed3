//! Who a request is charged to.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use crate::tool::Principal;

/// Where a request comes from, as far as the surface can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Peer {
    /// stdio, the same process, or a direct loopback caller of a server that is not public.
    Local,
    Address(IpAddr),
    /// Somebody behind a proxy that is not trusted.
    BehindProxy,
    /// Neither the app nor a proxy gave an address.
    Unknown,
}

/// Whose allowance and share a request is taken from.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Payer<'a> {
    Principal { tenant: Option<&'a str>, id: &'a str },
    Network(IpAddr),
    Crowd(&'static str),
}

impl<'a> Payer<'a> {
    /// Local peers pay nothing.
    pub fn of(peer: Peer, principal: Option<&'a Principal>) -> Option<Self> {
        let by_address = Self::at(peer)?;
        Some(principal.map_or(by_address, |principal| Self::Principal {
            tenant: principal.tenant(),
            id: principal.id(),
        }))
    }

    /// The payer before anybody has signed in. One IPv6 customer has a whole /64.
    pub fn at(peer: Peer) -> Option<Self> {
        Some(match peer {
            Peer::Local => return None,
            Peer::Address(IpAddr::V6(address)) => {
                Self::Network(Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into())
            }
            Peer::Address(address) => Self::Network(address),
            Peer::BehindProxy => Self::Crowd("proxied"),
            Peer::Unknown => Self::Crowd("unknown"),
        })
    }
}

impl fmt::Display for Payer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Principal { tenant: None, id } => write!(f, "principal:{id}"),
            Self::Principal { tenant: Some(tenant), id } => {
                write!(f, "tenant:{}:{tenant}:{id}", tenant.len())
            }
            Self::Network(address) => write!(f, "address:{address}"),
            Self::Crowd(name) => write!(f, "crowd:{name}"),
        }
    }
}
