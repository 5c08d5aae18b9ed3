//! The endpoint as an OAuth resource server: metadata, challenges and the check of a JWT.

mod keys;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderValue, header};
use jsonwebtoken::{AlgorithmFamily, Validation};
use serde::Deserialize;
use serde_json::{Value, json};

use self::keys::Keys;
use crate::call::{Refusal, Remedy};
use crate::catalog::Catalog;
use crate::http::origin::Site;
use crate::http::{Authority, Routes};
use crate::json::present;
use crate::server::builder::ServerBuilder;
use crate::tool::{ErrorCode, Principal, ToolError};

/// Whose access tokens a server accepts. Give it to [`ServerBuilder::oauth`](crate::ServerBuilder::oauth).
///
/// A token must be a JWT that the issuer signed for this endpoint. Its `sub` becomes the
/// [`Principal`]'s id, and its `scope` or `scp` the scopes.
#[derive(Clone, Debug)]
pub struct OAuth {
    issuer: String,
    jwks_url: Option<String>,
    audience: Option<String>,
    implied: Vec<(String, Vec<String>)>,
    key_refresh: Duration,
}

impl OAuth {
    /// Trusts the authorization server with this issuer identifier, and finds its keys through its metadata.
    pub fn new(issuer: &str) -> Self {
        Self {
            issuer: issuer.into(),
            jwks_url: None,
            audience: None,
            implied: Vec::new(),
            key_refresh: Duration::from_secs(10),
        }
    }

    /// Takes the keys from this URL.
    #[must_use]
    pub fn jwks_url(self, url: &str) -> Self {
        Self { jwks_url: Some(url.into()), ..self }
    }

    /// Requires this audience in the place of the endpoint's URL.
    #[must_use]
    pub fn audience(self, audience: &str) -> Self {
        Self { audience: Some(audience.into()), ..self }
    }

    /// Says that a token with the `broad` scope also has these narrower ones.
    #[must_use]
    pub fn implies(
        mut self,
        broad: &str,
        narrower: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.implied.push((broad.into(), narrower.into_iter().map(Into::into).collect()));
        self
    }

    /// The least time between two fetches of the keys, which a token with an unknown key causes.
    /// Keys are also fetched again at sixty times this age. Default: 10 s.
    #[must_use]
    pub fn key_refresh(self, key_refresh: Duration) -> Self {
        Self { key_refresh, ..self }
    }
}

impl ServerBuilder {
    /// Accepts OAuth access tokens, and challenges clients to get one. It needs [`Self::base_url`].
    pub fn oauth(mut self, oauth: OAuth) -> Self {
        self.authority =
            Some(Box::new(|base, routes| Ok(Box::new(ResourceServer::new(oauth, base, routes)?))));
        self
    }
}

struct ResourceServer {
    issuer: String,
    resource: String,
    audiences: Vec<String>,
    metadata_url: String,
    implied: Vec<(String, Vec<String>)>,
    keys: Arc<Keys>,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    /// In seconds since 1970, perhaps with a fraction.
    exp: f64,
    #[serde(default)]
    scope: Value,
    #[serde(default)]
    scp: Value,
}

impl ResourceServer {
    fn new(oauth: OAuth, base: Option<&Site>, routes: &Routes) -> Result<Self, String> {
        let base =
            base.ok_or("OAuth needs `base_url`, since tokens are issued for the endpoint's URL")?;
        let resource = format!("{}{}", base.url, routes.endpoint);
        let audiences = match &oauth.audience {
            Some(audience) => vec![audience.clone()],
            // A URL library adds the slash to a bare origin, and the protocol leaves it out.
            None if routes.endpoint.is_empty() => vec![resource.clone(), format!("{resource}/")],
            None => vec![resource.clone()],
        };
        Ok(Self {
            keys: Arc::new(Keys::new(&oauth.issuer, oauth.jwks_url, oauth.key_refresh)?),
            implied: oauth.implied,
            issuer: oauth.issuer,
            audiences,
            resource,
            metadata_url: format!("{}{}", base.url, routes.protected_resource()),
        })
    }

    async fn verify(&self, headers: &HeaderMap) -> Result<Option<Principal>, Refusal> {
        let mut sent =
            headers.get_all(header::AUTHORIZATION).into_iter().map(HeaderValue::as_bytes);
        let Some(token) = sent.find_map(bearer) else { return Ok(None) };
        let invalid = || Refusal {
            error: ToolError::unauthenticated(
                "The access token is not valid for this server. Sign in again.",
            ),
            remedy: Remedy::NewToken,
        };
        let head = jsonwebtoken::decode_header(token).map_err(|_| invalid())?;
        let mut validation = Validation::new(head.alg);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&self.audiences);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.validate_nbf, validation.leeway) = (true, 5);
        // A published key is no secret, so it must never serve as one for a MAC.
        if head.alg.family() == AlgorithmFamily::Hmac {
            return Err(invalid());
        }
        let keys = self.keys.named(head.kid.as_deref()).await?;
        let verified = keys
            .iter()
            .find_map(|key| jsonwebtoken::decode::<Claims>(token, key, &validation).ok());
        let Claims { sub, exp, scope, scp } = verified.ok_or_else(invalid)?.claims;
        let lists = [&scope, &scp]
            .into_iter()
            .flat_map(|claim| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice));
        let scopes = lists.filter_map(Value::as_str).flat_map(str::split_whitespace);
        let mut principal = Principal::new(sub).with_scopes(scopes);
        if let Some(expiry) =
            Duration::try_from_secs_f64(exp).ok().and_then(|exp| UNIX_EPOCH.checked_add(exp))
        {
            principal = principal.valid_until(expiry);
        }
        // As many rounds as there are rules follow every chain of them, in whatever order.
        let rules = self.implied.iter().cycle().take(self.implied.len().pow(2));
        Ok(Some(rules.fold(principal, |principal, (broad, narrower)| {
            if principal.has_scope(broad) { principal.with_scopes(narrower) } else { principal }
        })))
    }
}

impl Authority for ResourceServer {
    fn principal<'a>(
        &'a self,
        headers: &'a HeaderMap,
    ) -> BoxFuture<'a, Result<Option<Principal>, Refusal>> {
        Box::pin(self.verify(headers))
    }

    fn metadata(&self, catalog: &Catalog) -> Value {
        let scopes: BTreeSet<_> =
            catalog.descriptors().flat_map(|entry| &*entry.spec.access.scopes).collect();
        let metadata = json!({
            "resource": self.resource,
            "authorization_servers": [self.issuer],
            "bearer_methods_supported": ["header"],
            "scopes_supported": Some(scopes).filter(|scopes| !scopes.is_empty()),
        });
        present(metadata).into()
    }

    fn challenge(&self, refusal: &Refusal) -> Option<HeaderValue> {
        let error = match (refusal.error.code(), &refusal.remedy) {
            (_, Remedy::NewToken) => r#"error="invalid_token", "#,
            (ErrorCode::Unauthenticated, _) => "",
            (ErrorCode::Forbidden, Remedy::Scopes(_)) => r#"error="insufficient_scope", "#,
            _ => return None,
        };
        let scope = match &refusal.remedy {
            Remedy::Scopes(scopes) if !scopes.is_empty() => format!(r#"scope="{scopes}", "#),
            _ => String::new(),
        };
        format!(r#"Bearer {error}{scope}resource_metadata="{}""#, self.metadata_url).try_into().ok()
    }
}

fn bearer(credentials: &[u8]) -> Option<&[u8]> {
    let (scheme, token) = credentials.split_at_checked("Bearer".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer").then(|| token.trim_ascii())
}
