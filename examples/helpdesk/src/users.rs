//! Users and their API keys. This is the sign-in that the app would have without any tools.

use axum::extract::{FromRequestParts, Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use sha2::{Digest, Sha256};
use sqlx::{FromRow, SqliteConnection, SqlitePool};
use toolcast::{BoxError, Principal};

#[derive(Clone, FromRow, Serialize)]
pub struct User {
    pub tenant: String,
    pub name: String,
    is_admin: bool,
}

impl User {
    pub async fn with_key(db: &SqlitePool, key: &str) -> sqlx::Result<Option<Self>> {
        let query = sqlx::query_as("SELECT tenant, name, is_admin FROM users WHERE key_hash = ?");
        query.bind(hash(key)).fetch_optional(db).await
    }

    /// The user as toolcast knows them, for its access rules, tokens and rate limits.
    pub fn principal(&self) -> Principal {
        Principal::new(&self.name)
            .in_tenant(&self.tenant)
            .with_scopes(self.is_admin.then_some("admin"))
    }
}

/// Routes and tools alike take a `User` through this.
impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        parts.extensions.get().cloned().ok_or(StatusCode::UNAUTHORIZED)
    }
}

/// A request without a key goes on as a stranger's, and one with a wrong key is refused.
pub async fn sign_in(State(db): State<SqlitePool>, mut request: Request, next: Next) -> Response {
    if let Some(credentials) = request.headers().get(AUTHORIZATION) {
        let key = credentials.to_str().ok().and_then(|text| text.strip_prefix("Bearer "));
        match User::with_key(&db, key.unwrap_or_default()).await {
            Ok(Some(user)) => {
                request.extensions_mut().insert(user.principal());
                request.extensions_mut().insert(user);
            }
            Ok(None) => {
                return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")]).into_response();
            }
            Err(_) => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
        }
    }
    next.run(request).await
}

/// Adds a user, and gives their key. Only its hash is kept.
pub async fn create(
    db: &mut SqliteConnection,
    tenant: &str,
    name: &str,
    is_admin: bool,
) -> Result<String, BoxError> {
    let mut secret = [0; 24];
    getrandom::fill(&mut secret).map_err(|error| error.to_string())?;
    let key = hex::encode(secret);
    let insert = sqlx::query("INSERT INTO users VALUES (?, ?, ?, ?)");
    insert.bind(tenant).bind(name).bind(is_admin).bind(hash(&key)).execute(db).await?;
    Ok(key)
}

fn hash(key: &str) -> String {
    hex::encode(Sha256::digest(key))
}
