//! Signing in. The server keeps no session: each request carries the approver's token, in two parts.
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
use serde_json::json;
use toolward_runtime::Digest;

use crate::server::web::{APPROVE_SCOPE, HttpError, Identity, Site, bearer};

const CSRF_HEADER: &str = "x-csrf-token";
/// Half of the secret of a store's token, and enough of a JWT's signature.
const COOKIE_CHARS: usize = 32;
const LIFETIME_SECONDS: u32 = 12 * 3600;

/// Two servers on one host name share their cookies, so each sign-in has a name of its own.
fn cookie_name(page_part: &str) -> String {
    format!("toolward-{:.8}", Digest::of(page_part).to_string())
}

/// With no `Path`, it goes to `api/`, wherever a proxy has put that.
fn cookie(headers: &HeaderMap, page_part: &str, value: &str, seconds: u32) -> [(header::HeaderName, String); 1] {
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

async fn approver(site: &Site, secret: Option<&str>) -> Result<Identity, HttpError> {
    let secret = secret.ok_or_else(|| HttpError::unauthorized("sign in with an approver's token"))?;
    match site.identify(secret).await? {
        identity if identity.approver => Ok(identity),
        _ if secret.contains('.') => Err(HttpError::forbidden(format!(
            "this JWT is not an approver's: that takes the scope `{APPROVE_SCOPE}` and one of the `approver_groups`"
        ))),
        _ => Err(HttpError::forbidden(
            "this is an agent's token; make an approver's with `toolward token create NAME --approver`",
        )),
    }
}

/// A program may send the whole token as a bearer instead.
pub async fn require_approver(
    State(site): State<Arc<Site>>,
    mut request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let secret = bearer(request.headers()).map(str::to_owned).or_else(|| rejoined(request.headers()));
    let identity = approver(&site, secret.as_deref()).await?;
    request.extensions_mut().insert(identity);
    Ok(next.run(request).await)
}

pub async fn sign_in(State(site): State<Arc<Site>>, headers: HeaderMap) -> Result<impl IntoResponse, HttpError> {
    let Identity { user, .. } = approver(&site, bearer(&headers)).await?;
    // A header that reads as text is ASCII, so it can be split anywhere.
    let secret = bearer(&headers).unwrap_or_default();
    let (page_part, cookie_part) = secret.split_at(secret.len().saturating_sub(COOKIE_CHARS));
    tracing::info!(user = user.as_str(), "signed in to the console");
    Ok((cookie(&headers, page_part, cookie_part, LIFETIME_SECONDS), Json(json!({ "user": user, "csrf": page_part }))))
}

pub async fn sign_out(headers: HeaderMap) -> impl IntoResponse {
    (StatusCode::NO_CONTENT, page_part(&headers).map(|page_part| cookie(&headers, page_part, "", 0)), ())
}
