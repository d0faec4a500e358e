//! Signing in and out. A sign-in is kept in the store, and the browser holds its secret in two parts.
//!
//! One part is a cookie that scripts cannot read. The page keeps the other and sends it in a header.
//! A request forged by another site has only the cookie, and so has another server on the same host
//! name, to which browsers also send it. A script that got into the page could take only the header.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, StatusCode, header};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use toolward_policy::{UserId, config::Oidc};
use toolward_runtime::{
    Digest, random_id,
    store::{Credential, SignIn},
};

use crate::server::web::{AuthorizationCode, HttpError, Identity, Redirection, Site, bearer};

const CSRF_HEADER: &str = "x-csrf-token";
const LIFETIME: SignedDuration = SignedDuration::from_hours(12);
/// Issuers' access tokens often last five minutes, which is too short to read a request and answer it.
const SHORTEST_FROM_ISSUER: SignedDuration = SignedDuration::from_hours(1);

/// The approver who sent a request.
#[derive(Clone)]
pub struct Viewer(pub UserId);

/// Two servers on one host name share their cookies, so each sign-in has a name of its own.
fn cookie_name(page_part: &str) -> String {
    format!("toolward-{:.8}", Digest::of(page_part).to_string())
}

/// With no `Path`, it goes to `api/`, wherever a proxy has put that.
fn cookie(headers: &HeaderMap, page_part: &str, value: &str, seconds: i64) -> [(header::HeaderName, String); 1] {
    let is_https = headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let (name, secure) = (cookie_name(page_part), if is_https { "; Secure" } else { "" });
    [(header::SET_COOKIE, format!("{name}={value}; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}"))]
}

fn page_part(headers: &HeaderMap) -> Option<&str> {
    headers.get(CSRF_HEADER)?.to_str().ok()
}

fn rejoined(headers: &HeaderMap) -> Option<String> {
    let page_part = page_part(headers)?;
    let prefix = cookie_name(page_part) + "=";
    // Another program's cookie may be on the same line, in any encoding.
    let mut cookies =
        headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let cookie_part = cookies.find_map(|cookie| cookie.trim_ascii().strip_prefix(prefix.as_bytes()))?;
    Some([page_part, str::from_utf8(cookie_part).ok()?].concat())
}

fn not_signed_in() -> HttpError {
    HttpError::unauthorized("sign in with an approver's token")
}

fn approver(identity: Identity) -> Result<Identity, HttpError> {
    match identity.jwt_expires {
        _ if identity.approver => Ok(identity),
        Some(_) => Err(HttpError::forbidden(format!(
            "this is not an approver's sign-in: that takes the scope `{}` and one of the `approver_groups`",
            Oidc::APPROVE_SCOPE
        ))),
        None => Err(HttpError::forbidden(
            "this is an agent's token; make an approver's with `toolward token create NAME --approver`",
        )),
    }
}

async fn signed_in_user(site: &Site, secret: &str) -> Result<UserId, HttpError> {
    let is_still_approver = |sign_in: &SignIn| match &sign_in.credential {
        Credential::Token(_) => true,
        Credential::Jwt { issuer, groups } => {
            site.config().oidc.as_ref().is_some_and(|oidc| oidc.issuer == *issuer && oidc.has_approver_group(groups))
        }
    };
    let sign_in = site.gate.store().signed_in(secret).await?.filter(is_still_approver);
    let ended = || HttpError::unauthorized("this sign-in has ended or expired, or its token has been revoked");
    Ok(sign_in.ok_or_else(ended)?.user)
}

/// A program may send an approver's token as a bearer instead.
pub async fn require_approver(
    State(site): State<Arc<Site>>,
    mut request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let user = match bearer(request.headers()) {
        Some(token) => approver(site.identify(token).await?)?.user,
        None => signed_in_user(&site, &rejoined(request.headers()).ok_or_else(not_signed_in)?).await?,
    };
    request.extensions_mut().insert(Viewer(user));
    Ok(next.run(request).await)
}

/// The ways to sign in, beside a token.
pub async fn ways(State(site): State<Arc<Site>>) -> Json<Value> {
    Json(json!({ "issuer": site.config().oidc.as_ref().map(|oidc| &oidc.issuer) }))
}

pub async fn redirection(State(site): State<Arc<Site>>, headers: HeaderMap) -> Result<Json<Redirection>, HttpError> {
    site.begin_code_flow(&headers).await.map(Json)
}

pub async fn sign_in_with_code(
    State(site): State<Arc<Site>>,
    headers: HeaderMap,
    Json(code): Json<AuthorizationCode>,
) -> Result<Response, HttpError> {
    let Identity { user, groups, jwt_expires, .. } = approver(site.finish_code_flow(&headers, code).await?)?;
    let expires = jwt_expires.unwrap_or_default().max(Timestamp::now() + SHORTEST_FROM_ISSUER);
    begin(&site, &headers, SignIn { user, credential: jwt_credential(&site, groups), expires }).await
}

pub async fn sign_in_with_token(State(site): State<Arc<Site>>, headers: HeaderMap) -> Result<Response, HttpError> {
    let token = bearer(&headers).ok_or_else(not_signed_in)?;
    let Identity { user, groups, jwt_expires, .. } = approver(site.identify(token).await?)?;
    let sign_in = match jwt_expires {
        Some(expires) => SignIn { user, credential: jwt_credential(&site, groups), expires },
        None => SignIn { user, credential: Credential::Token(Digest::of(token)), expires: Timestamp::MAX },
    };
    begin(&site, &headers, sign_in).await
}

fn jwt_credential(site: &Site, groups: Vec<String>) -> Credential {
    let issuer = site.config().oidc.as_ref().map(|oidc| oidc.issuer.clone()).unwrap_or_default();
    Credential::Jwt { issuer, groups }
}

async fn begin(site: &Site, headers: &HeaderMap, mut sign_in: SignIn) -> Result<Response, HttpError> {
    sign_in.expires = sign_in.expires.min(Timestamp::now() + LIFETIME);
    let user = sign_in.user.clone();
    let page_part = random_id("", 32);
    let cookie_part = random_id("", 32);
    site.gate.store().sign_in(&format!("{page_part}{cookie_part}"), sign_in).await?;
    tracing::info!(user = user.as_str(), "signed in to the console");
    let cookie = cookie(headers, &page_part, &cookie_part, LIFETIME.as_secs());
    Ok((cookie, Json(json!({ "user": user, "csrf": page_part }))).into_response())
}

pub async fn sign_out(State(site): State<Arc<Site>>, headers: HeaderMap) -> Result<impl IntoResponse, HttpError> {
    if let Some(secret) = rejoined(&headers) {
        site.gate.store().sign_out(&secret).await?;
    }
    Ok((StatusCode::NO_CONTENT, page_part(&headers).map(|page_part| cookie(&headers, page_part, "", 0)), ()))
}
