//! The settings for how much one caller may take.

use std::sync::Arc;
use std::time::Duration;

use super::builder::{ServerBuilder, strings};
use crate::call::{CallRecord, LONGEST_DEADLINE, RateStore};
use crate::tool::RateLimit;

/// How much one caller may take.
impl ServerBuilder {
    /// Calls for each caller, of tools with no `rate_limit` of their own. `None` is no limit.
    /// Default: 60 a minute.
    pub fn rate_limit(self, limit: impl Into<Option<RateLimit>>) -> Self {
        Self { rate_limit: limit.into(), ..self }
    }

    /// Also counts calls in a store that instances share.
    pub fn rate_store(self, store: impl RateStore) -> Self {
        Self { rate_store: Some(Arc::new(store)), ..self }
    }

    /// The addresses or ranges, such as `10.0.0.0/8`, of the proxies that may name the client.
    /// Default: loopback.
    pub fn trusted_proxies(self, proxies: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { trusted_proxies: strings(proxies), ..self }
    }

    /// The header in which trusted proxies list addresses. Default: `X-Forwarded-For`.
    pub fn client_address_header(self, name: impl Into<String>) -> Self {
        Self { client_address_header: name.into(), ..self }
    }

    /// How long a call may take, with `authenticate` and the stores, unless its tool has a
    /// `deadline` of its own. Default: 50 s, and an hour on stdio.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.policy.deadline = Some(deadline.min(LONGEST_DEADLINE));
        self
    }

    /// How long a client has for its headers and again for its body. Default: 30 s.
    pub fn read_timeout(self, read_timeout: Duration) -> Self {
        Self { read_timeout, ..self }
    }

    /// How long a connection is kept between requests. Keep it above your load balancer's.
    /// Default: 75 s, or the read timeout if that is longer.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout: Some(idle_timeout), ..self }
    }

    /// How many functions may run at once, of which each caller gets a share. Further calls get 429.
    /// Default: 1,024.
    pub fn max_calls_in_flight(self, max_calls_in_flight: u32) -> Self {
        Self { max_calls_in_flight, ..self }
    }

    /// How many streams may wait at once, for changes or for a person's answer. Further ones get
    /// 429. Default: 16,000.
    pub fn max_streams(self, max_streams: usize) -> Self {
        Self { max_streams, ..self }
    }

    /// How many of those one caller may have, for changes and again for answers. Default: 64.
    pub fn max_streams_per_caller(self, max_streams_per_caller: usize) -> Self {
        Self { max_streams_per_caller, ..self }
    }

    /// Gives `hook` a record of each tool call, after the reply. Hooks run on a thread of their
    /// own and may block. If they fall 4,096 records behind, more are dropped and
    /// [counted](crate::Server::dropped_records).
    pub fn on_tool_call(mut self, hook: impl FnMut(&CallRecord) + Send + 'static) -> Self {
        self.hooks.push(Box::new(hook));
        self
    }
}
