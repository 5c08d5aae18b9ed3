//! An issuer's signing keys: fetched when needed, cached, and fetched again as they rotate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Limited};
use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use serde_json::Value;

use crate::adapters::client_builder;
use crate::host::Mutex;
use crate::http::origin::{Site, is_loopback};
use crate::tool::{BoxError, ToolError};

/// How long keys are still used while the issuer cannot be reached.
const MAX_STALE: Duration = Duration::from_hours(24);

pub(super) struct Keys {
    issuer: String,
    metadata_urls: [String; 3],
    jwks_url: Option<String>,
    refresh: Duration,
    client: reqwest::Client,
    cached: Mutex<Option<(Instant, Arc<[Key]>)>>,
    /// When a fetch last ended. It is held during one, so that many requests cause only one.
    last_fetch: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

type Key = (Option<String>, DecodingKey);

impl Keys {
    pub fn new(issuer: &str, jwks_url: Option<String>, refresh: Duration) -> Result<Self, String> {
        let Site { origin, url, .. } = secure("the issuer", issuer)?;
        jwks_url.iter().try_for_each(|url| secure("jwks_url", url).map(drop))?;
        let path = &url[origin.len()..];
        let is_plain = |url: &String| url.starts_with("http:");
        let client = client_builder(!is_plain(&origin) || !jwks_url.iter().all(is_plain))
            .timeout(Duration::from_secs(5))
            .redirect(reqwest::redirect::Policy::none());
        Ok(Self {
            issuer: issuer.into(),
            metadata_urls: [
                format!("{origin}/.well-known/oauth-authorization-server{path}"),
                format!("{origin}/.well-known/openid-configuration{path}"),
                format!("{url}/.well-known/openid-configuration"),
            ],
            jwks_url,
            refresh,
            client: client.build().map_err(|error| error.to_string())?,
            cached: Mutex::default(),
            last_fetch: Arc::default(),
        })
    }

    /// The keys with this id, or all of them for a token that names none.
    pub async fn named(self: &Arc<Self>, id: Option<&str>) -> Result<Vec<DecodingKey>, ToolError> {
        let known = |max_age| self.cached(id, max_age).filter(|keys| !keys.is_empty());
        if let Some(keys) = known(self.refresh.saturating_mul(60)) {
            return Ok(keys);
        }
        // Old keys will do if the issuer is slow. Without any, the wait is that of one fetch.
        let patience = Duration::from_secs(if known(MAX_STALE).is_some() { 1 } else { 20 });
        let _late = tokio::time::timeout(patience, self.refresh()).await;
        let unreachable = || {
            ToolError::upstream_unavailable(
                "Sign-ins cannot be checked right now. Try again later.",
            )
        };
        self.cached(id, MAX_STALE).ok_or_else(unreachable)
    }

    /// Fetches unless that was just done. The fetch is a task, so that no client can cut it short.
    async fn refresh(self: &Arc<Self>) {
        let mut last_fetch = Arc::clone(&self.last_fetch).lock_owned().await;
        if last_fetch.is_some_and(|last| last.elapsed() < self.refresh) {
            return;
        }
        let this = Arc::clone(self);
        let fetching = tokio::spawn(async move {
            match this.fetch().await {
                Ok(keys) => {
                    *this.cached.lock() = Some((Instant::now(), keys));
                }
                Err(error) => {
                    tracing::error!(issuer = this.issuer, %error, "the signing keys could not be fetched");
                }
            }
            *last_fetch = Some(Instant::now());
        });
        let _ended = fetching.await;
    }

    fn cached(&self, id: Option<&str>, max_age: Duration) -> Option<Vec<DecodingKey>> {
        let (fetched, keys) = self.cached.lock().clone()?;
        let named = keys.iter().filter(|(name, _)| id.is_none() || name.as_deref() == id);
        (fetched.elapsed() < max_age).then(|| named.map(|(_, key)| key.clone()).collect())
    }

    async fn fetch(&self) -> Result<Arc<[Key]>, BoxError> {
        let url = match &self.jwks_url {
            Some(url) => url.clone(),
            None => self.discover().await?,
        };
        let set = self.get(&url).await?;
        // A set may hold keys for other uses, and of kinds that are not known here.
        let keys =
            set["keys"].as_array().ok_or("the document is not a key set")?.iter().filter_map(
                |key| {
                    let key: Jwk = serde_json::from_value(key.clone()).ok()?;
                    let signs =
                        matches!(key.common.public_key_use, None | Some(PublicKeyUse::Signature));
                    Some((
                        key.common.key_id.clone(),
                        DecodingKey::from_jwk(&key).ok().filter(|_| signs)?,
                    ))
                },
            );
        Ok(keys.collect())
    }

    async fn discover(&self) -> Result<String, BoxError> {
        for url in &self.metadata_urls {
            if let Ok(metadata) = self.get(url).await
                && metadata["issuer"] == self.issuer
                && let Some(url) = metadata["jwks_uri"].as_str()
            {
                secure("jwks_uri", url.split('?').next().unwrap_or(url))?;
                return Ok(url.into());
            }
        }
        Err("no metadata with exactly this issuer and a `jwks_uri` was found".into())
    }

    async fn get(&self, url: &str) -> Result<Value, BoxError> {
        let response = http::Response::from(self.client.get(url).send().await?.error_for_status()?);
        let body = Limited::new(response.into_body(), 1 << 20).collect().await?;
        Ok(serde_json::from_slice(&body.to_bytes())?)
    }
}

/// Keys that came over plain HTTP could be anybody's.
fn secure(setting: &str, url: &str) -> Result<Site, String> {
    let site = Site::parse(setting, url)?;
    if site.origin.starts_with("https:") || is_loopback(&site.host) {
        return Ok(site);
    }
    Err(format!("{setting} `{url}` must use https"))
}
