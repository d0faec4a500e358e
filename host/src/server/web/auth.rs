//! Who sent a request: the holder of a token from the store, or of a JWT from the issuer.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use jiff::Timestamp;
use serde_json::{Value, json};
use toolward_policy::UserId;

use super::{HttpError, Site, jwt, origin::base_url};

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

#[derive(Clone, Debug)]
pub struct Identity {
    pub user: UserId,
    /// From the issuer. The gate adds the configuration's.
    pub groups: Vec<String>,
    pub approver: bool,
    /// `None` for one of the store's tokens.
    pub jwt_expires: Option<Timestamp>,
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(secret.trim())
}

impl Site {
    /// Nothing is remembered between requests, so a revoked token stops at once, on every replica.
    pub async fn identify(&self, secret: &str) -> Result<Identity, HttpError> {
        // The store's tokens have no dots.
        if secret.contains('.')
            && let Some(oidc) = &self.config().oidc
        {
            let identity = jwt::verify(&self.issuer, oidc, secret).await?;
            // As with a stored token, no request gets further while the store is away.
            self.gate.store().ping().await?;
            return Ok(identity);
        }
        match self.gate.store().authenticate(secret).await? {
            Some(token) => {
                Ok(Identity { user: token.name, groups: Vec::new(), approver: token.approver, jwt_expires: None })
            }
            None => Err(HttpError::unauthorized("this token is not one of this server's, or has been revoked")),
        }
    }
}

pub async fn require_bearer(State(site): State<Arc<Site>>, mut request: Request, next: Next) -> Response {
    let identified = match bearer(request.headers()) {
        Some(secret) => site.identify(secret).await,
        None => {
            Err(HttpError::unauthorized("send `Authorization: Bearer TOKEN`; `toolward token create NAME` makes one"))
        }
    };
    match identified {
        Ok(identity) => {
            request.extensions_mut().insert(identity);
            next.run(request).await
        }
        Err(problem) if problem.status == StatusCode::UNAUTHORIZED => {
            let config = site.config();
            let base = base_url(&config.http, request.headers());
            let error = if bearer(request.headers()).is_some() { ", error=\"invalid_token\"" } else { "" };
            let scope = config.oidc.as_ref().map(|oidc| format!(", scope=\"{}\"", oidc.scopes.join(" ")));
            let challenge = HeaderValue::try_from(format!(
                "Bearer resource_metadata=\"{base}{METADATA_PATH}/mcp\"{}{error}",
                scope.unwrap_or_default()
            ));
            (challenge.ok().map(|challenge| [(header::WWW_AUTHENTICATE, challenge)]), problem).into_response()
        }
        Err(problem) => problem.into_response(),
    }
}

/// Tells an MCP client where to sign in (RFC 9728).
pub async fn metadata(State(site): State<Arc<Site>>, headers: HeaderMap) -> Json<Value> {
    let config = site.config();
    Json(json!({
        "resource": format!("{}/mcp", base_url(&config.http, &headers)),
        "resource_name": "toolward",
        "authorization_servers": config.oidc.iter().map(|oidc| &oidc.issuer).collect::<Vec<_>>(),
        "scopes_supported": config.oidc.iter().flat_map(|oidc| &oidc.scopes).collect::<Vec<_>>(),
        "bearer_methods_supported": ["header"],
    }))
}
