//! Signs a person in at the issuer: OAuth's authorization code flow, with PKCE.
//!
//! The page keeps the state and the verifier between the two steps, so any replica can take the second.

use anyhow::Context;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{HeaderMap, StatusCode, header};
use serde::{Deserialize, Serialize};
use toolward_policy::config::Oidc;
use toolward_runtime::{Digest, random_id};
use url::{Url, form_urlencoded};

use super::{HttpError, Identity, Site, issuer, jwt, origin::base_url};

#[derive(Serialize)]
pub struct Redirection {
    url: String,
    state: String,
    verifier: String,
}

/// What the page brings back from the issuer.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AuthorizationCode {
    code: String,
    verifier: String,
}

#[derive(Deserialize)]
struct TokenResponse {
    access_token: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

fn no_issuer() -> HttpError {
    HttpError::new(StatusCode::NOT_FOUND, "this server has no [oidc] section; sign in with an approver's token")
}

/// The cause can name internal hosts, and anyone may ask to sign in.
fn unreachable(oidc: &Oidc, error: &anyhow::Error) -> HttpError {
    tracing::warn!("cannot sign in at {}: {error:#}", oidc.issuer);
    HttpError::new(StatusCode::SERVICE_UNAVAILABLE, "the issuer cannot be reached; the server's log says why")
}

/// What both steps say, and must say alike.
fn common_fields(oidc: &Oidc, console: String) -> Vec<(&'static str, String)> {
    let mut fields = vec![("client_id", oidc.client_id.clone()), ("redirect_uri", console + "/")];
    // RFC 8707 takes only an address. Issuers whose audiences are not addresses go by the scopes.
    if Url::parse(&oidc.audience).is_ok_and(|audience| matches!(audience.scheme(), "http" | "https")) {
        fields.push(("resource", oidc.audience.clone()));
    }
    fields
}

impl Site {
    pub async fn begin_code_flow(&self, headers: &HeaderMap) -> Result<Redirection, HttpError> {
        let config = self.config();
        let oidc = config.oidc.as_ref().ok_or_else(no_issuer)?;
        let mut url = self.issuer.endpoints(oidc).await.map_err(|error| unreachable(oidc, &error))?.authorization;
        let state = random_id("", 32);
        let verifier = BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>());
        url.query_pairs_mut()
            .extend_pairs(common_fields(oidc, base_url(&config.http, headers)))
            .append_pair("response_type", "code")
            .append_pair("scope", &oidc.console_scopes.join(" "))
            .append_pair("audience", &oidc.audience)
            .append_pair("state", &state)
            .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Digest::of(&verifier)))
            .append_pair("code_challenge_method", "S256");
        Ok(Redirection { url: url.into(), state, verifier })
    }

    /// The access token that the code buys is checked as any JWT is, and never reaches the browser.
    pub async fn finish_code_flow(&self, headers: &HeaderMap, code: AuthorizationCode) -> Result<Identity, HttpError> {
        let config = self.config();
        let oidc = config.oidc.as_ref().ok_or_else(no_issuer)?;
        let answer = self.redeem(oidc, base_url(&config.http, headers), code).await;
        match answer.map_err(|error| unreachable(oidc, &error))? {
            TokenResponse { access_token: Some(token), .. } => jwt::verify(&self.issuer, oidc, &token).await,
            TokenResponse { error, error_description, .. } => {
                let why = error_description.or(error).unwrap_or_else(|| "it gave no reason".to_owned());
                Err(HttpError::unauthorized(format!("the issuer refused this sign-in: {why:.300}")))
            }
        }
    }

    async fn redeem(&self, oidc: &Oidc, console: String, code: AuthorizationCode) -> anyhow::Result<TokenResponse> {
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(common_fields(oidc, console))
            .append_pair("grant_type", "authorization_code")
            .append_pair("code", &code.code)
            .append_pair("code_verifier", &code.verifier)
            .finish();
        let endpoint = self.issuer.endpoints(oidc).await?.token;
        let mut request =
            issuer::client()?.post(endpoint).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        if let Some(secret) = &oidc.client_secret {
            let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            request = request.basic_auth(encoded(&oidc.client_id), Some(encoded(secret.expose())));
        }
        issuer::read_json(request.body(form).send().await?).await.context("its token endpoint failed")
    }
}
