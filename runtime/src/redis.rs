//! Spent confirmations and rate limits in Redis, for instances that share nothing else.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, FromRedisValue, Script, ScriptInvocation};

use crate::call::store::{Claim, ConfirmationStore, RateStore, RunOutcome, StoreFuture, Token};
use crate::seal::random;
use crate::server::BuildError;
use crate::tool::definition::RateLimit;
use crate::tool::error::BoxError;

const PATIENCE: Duration = Duration::from_secs(1);
/// After a failure Redis is left alone this long, so that calls do not each wait for it.
const PAUSE: Duration = Duration::from_millis(500);

/// The epoch and the spent tokens are members of one sorted set, so Redis loses both or neither.
/// The epoch's name has the ids of the server's run and of its replication history, since a
/// restart or failover can bring back an older copy of the set.
/// Its score is negative, below every token's expiry.
const EPOCH: &str = "
    local run = 'epoch:' .. string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
        .. string.match(redis.call('INFO', 'replication'), 'master_replid:(%x+)')
    local epoch = redis.call('ZSCORE', KEYS[1], run)
    epoch = epoch and -tonumber(epoch)
";

static CURRENT_EPOCH: LazyLock<Script> = LazyLock::new(|| {
    Script::new(&format!(
        "{EPOCH}
        if epoch then return epoch end
        redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', '(0')
        redis.call('ZADD', KEYS[1], '-' .. ARGV[1], run)
        return tonumber(ARGV[1])"
    ))
});

static CLAIM: LazyLock<Script> = LazyLock::new(|| {
    Script::new(&format!(
        "{EPOCH}
        local now = redis.call('TIME')[1] * 1000
        redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now)
        for _, outcome in ipairs({{'succeeded', 'failed', 'not-run', 'unknown'}}) do
            if redis.call('ZSCORE', KEYS[1], ARGV[1] .. outcome) then return outcome end
        end
        if epoch ~= tonumber(ARGV[3]) or tonumber(ARGV[2]) <= now then return 'stale' end
        redis.call('ZADD', KEYS[1], ARGV[2], ARGV[1] .. 'unknown')
        return 'won'"
    ))
});

static SETTLE: LazyLock<Script> = LazyLock::new(|| {
    Script::new("return redis.call('ZADD', KEYS[1], ARGV[2], ARGV[1] .. ARGV[4])")
});

/// GCRA in microseconds on Redis's own clock. The key holds when the allowance is full again.
static TAKE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local time = redis.call('TIME')
        local now = time[1] * 1000000 + time[2]
        local full = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now) + ARGV[1]
        local wait = full - now - ARGV[2]
        if wait > 0 then return wait end
        redis.call('SET', KEYS[1], string.format('%.0f', full), 'PX', math.ceil((full - now) / 1000))
        return 0",
    )
});

/// A Redis server (5 or later) that instances share. Give it to
/// [`ServerBuilder::redis`](crate::ServerBuilder::redis).
///
/// It connects when first used, and again after any failure.
#[derive(Clone)]
pub struct RedisStore {
    client: redis::Client,
    prefix: String,
    link: Arc<Mutex<Link>>,
    connecting: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Clone)]
enum Link {
    Unopened,
    Open(MultiplexedConnection),
    Failed(Instant),
}

impl Link {
    fn forget_open(&mut self) {
        if let Self::Open(_) = self {
            *self = Self::Unopened;
        }
    }
}

impl RedisStore {
    /// A store at a URL such as `redis://127.0.0.1:6379`.
    pub fn new(url: &str) -> Result<Self, BuildError> {
        // The URL may hold a password, so it stays out of the message.
        let client = redis::Client::open(url)
            .map_err(|_| "the Redis URL is not one like \"redis://host:6379\"".to_owned())?;
        let link = Arc::new(Mutex::new(Link::Unopened));
        Ok(Self { client, prefix: "toolcast".into(), link, connecting: Arc::default() })
    }

    /// What every key begins with, for apps that share a Redis. Default: `toolcast`.
    #[must_use]
    pub fn prefix(self, prefix: &str) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    fn link(&self) -> MutexGuard<'_, Link> {
        self.link.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn known_connection(&self) -> Option<Result<MultiplexedConnection, BoxError>> {
        match &*self.link() {
            Link::Open(connection) => Some(Ok(connection.clone())),
            Link::Failed(at) if at.elapsed() < PAUSE => {
                Some(Err("Redis failed a moment ago".into()))
            }
            _ => None,
        }
    }

    async fn connection(&self) -> Result<MultiplexedConnection, BoxError> {
        if let Some(known) = self.known_connection() {
            return known;
        }
        let _only_one = self.connecting.lock().await;
        if let Some(known) = self.known_connection() {
            return known;
        }
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(PATIENCE));
        let connection = self.client.get_multiplexed_async_connection_with_config(&config).await;
        let connection = connection.map_err(|error| self.failed(error))?;
        *self.link() = Link::Open(connection.clone());
        Ok(connection)
    }

    fn failed(&self, error: redis::RedisError) -> BoxError {
        if !matches!(
            std::mem::replace(&mut *self.link(), Link::Failed(Instant::now())),
            Link::Failed(_)
        ) {
            tracing::error!(%error, "Redis failed: confirmations are refused and rate limits are per instance until it is back");
        }
        error.into()
    }

    /// Redis closes idle connections, so a dropped one gets a second try. That is safe for a
    /// claim too: one that was made the first time comes back as spent, and nothing runs.
    async fn run<T: FromRedisValue>(&self, script: ScriptInvocation<'_>) -> Result<T, BoxError> {
        let mut result = script.invoke_async(&mut self.connection().await?).await;
        if result.as_ref().is_err_and(redis::RedisError::is_connection_dropped) {
            self.link().forget_open();
            result = script.invoke_async(&mut self.connection().await?).await;
        }
        result.map_err(|error| self.failed(error))
    }

    fn about(&self, script: &'static Script, token: Token) -> ScriptInvocation<'static> {
        let mut script = script.key(format!("{}:confirmations", self.prefix));
        script
            .arg(format!("{}:{:x}:", token.expires, token.nonce))
            .arg(token.expires)
            .arg(token.epoch);
        script
    }
}

const OUTCOMES: [(RunOutcome, &str); 4] = [
    (RunOutcome::Unknown, "unknown"),
    (RunOutcome::Succeeded, "succeeded"),
    (RunOutcome::Failed, "failed"),
    (RunOutcome::NotRun, "not-run"),
];

impl ConfirmationStore for RedisStore {
    fn epoch(&self) -> StoreFuture<'_, u64> {
        let mut script = CURRENT_EPOCH.key(format!("{}:confirmations", self.prefix));
        // Lua's numbers hold 53 bits exactly.
        script.arg(u64::from_be_bytes(random()) >> 12 | 1);
        Box::pin(self.run(script))
    }

    fn claim(&self, token: Token) -> StoreFuture<'_, Claim> {
        Box::pin(async move {
            let answer: String = self.run(self.about(&CLAIM, token)).await?;
            let spent = OUTCOMES.into_iter().find(|(_, name)| *name == answer);
            Ok(spent
                .map_or(if answer == "won" { Claim::Won } else { Claim::Stale }, |(outcome, _)| {
                    Claim::Spent(outcome)
                }))
        })
    }

    fn settle(&self, token: Token, outcome: RunOutcome) -> StoreFuture<'_, ()> {
        let mut script = self.about(&SETTLE, token);
        script.arg(OUTCOMES[outcome as usize].1);
        Box::pin(self.run(script))
    }
}

impl RateStore for RedisStore {
    fn take<'a>(&'a self, key: &'a str, limit: RateLimit) -> StoreFuture<'a, Option<Duration>> {
        let interval = (limit.period() / limit.calls()).as_micros().max(1);
        let mut script = TAKE.key(format!("{}:rate:{key}", self.prefix));
        script.arg(interval.to_string()).arg((interval * u128::from(limit.calls())).to_string());
        Box::pin(async move {
            let wait: u64 = self.run(script).await?;
            Ok((wait > 0).then(|| Duration::from_micros(wait)))
        })
    }
}
