//! Legacy clients' subscriptions and log levels: a hash for each map, and one index of them all by
//! their last use, which bounds their number.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use redis::{Script, ScriptInvocation};

use super::RedisStore;
use crate::call::StoreFuture;
use crate::live::{SESSION_LIFETIME, SessionStore};

const MAX_MAPS: usize = 50_000;

/// The keys are the map and the index, and the first two arguments the lifetime and `MAX_MAPS`.
const RENEW: &str = "local now = tonumber(redis.call('TIME')[1])
    if redis.call('EXPIRE', KEYS[1], ARGV[1]) == 1 then
        redis.call('ZADD', KEYS[2], now, KEYS[1])
        redis.call('EXPIRE', KEYS[2], ARGV[1])
        redis.call('ZREMRANGEBYSCORE', KEYS[2], 0, now - ARGV[1])
        if redis.call('ZCARD', KEYS[2]) > tonumber(ARGV[2]) then
            redis.call('DEL', redis.call('ZPOPMIN', KEYS[2])[1])
        end
    end";

static LOAD: LazyLock<Script> =
    LazyLock::new(|| Script::new(&format!("{RENEW} return redis.call('HGETALL', KEYS[1])")));

static INSERT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(&format!(
        "local is_full = redis.call('HLEN', KEYS[1]) >= tonumber(ARGV[5])
        if is_full and redis.call('HEXISTS', KEYS[1], ARGV[3]) == 0 then return 0 end
        redis.call('HSET', KEYS[1], ARGV[3], ARGV[4])
        {RENEW}
        return 1"
    ))
});

static REMOVE: LazyLock<Script> =
    LazyLock::new(|| Script::new("redis.call('HDEL', KEYS[1], ARGV[3])"));

impl RedisStore {
    fn on_map(&self, script: &'static Script, name: &str) -> ScriptInvocation<'static> {
        let mut script = script.key(format!("{}:session:{name}", self.prefix));
        script.key(format!("{}:sessions", self.prefix));
        script.arg(SESSION_LIFETIME.as_secs()).arg(MAX_MAPS);
        script
    }
}

impl SessionStore for RedisStore {
    fn load<'a>(&'a self, name: &'a str) -> StoreFuture<'a, BTreeMap<String, String>> {
        Box::pin(async move { self.invoke(&self.on_map(&LOAD, name)).await })
    }

    fn insert<'a>(
        &'a self,
        name: &'a str,
        key: &'a str,
        value: &'a str,
        most: usize,
    ) -> StoreFuture<'a, bool> {
        Box::pin(async move {
            self.invoke(self.on_map(&INSERT, name).arg(key).arg(value).arg(most)).await
        })
    }

    fn remove<'a>(&'a self, name: &'a str, key: &'a str) -> StoreFuture<'a, ()> {
        Box::pin(async move { self.invoke(self.on_map(&REMOVE, name).arg(key)).await })
    }
}
