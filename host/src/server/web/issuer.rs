//! The signing keys and the endpoints of the OpenID Connect issuer, fetched when first needed and as they change.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use http::StatusCode;
use http_body_util::{BodyExt, Limited};
use jsonwebtoken::{
    Algorithm, AlgorithmFamily, DecodingKey,
    jwk::{AlgorithmParameters, EllipticCurve, Jwk, PublicKeyUse},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::sync::{Mutex, watch};
use toolward_policy::{config::Oidc, is_loopback};
use url::Url;

use super::HttpError;

/// A key that the issuer has withdrawn stops working after this long.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// While the issuer is away, its last keys serve for this long.
const USABLE_FOR: Duration = Duration::from_secs(3600);
/// However many unknown keys are named, the issuer is left alone for this long after each fetch.
const FETCH_GAP: Duration = Duration::from_secs(5);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

pub struct Key {
    id: Option<String>,
    pub algorithm: Algorithm,
    pub public: DecodingKey,
}

/// The settings that say where keys come from. Keys from before they changed are never used.
#[derive(Clone, PartialEq)]
struct KeySource {
    issuer: String,
    jwks_url: Option<String>,
}

struct KeySet {
    source: KeySource,
    fetched: Instant,
    keys: Vec<Arc<Key>>,
}

#[derive(Clone)]
pub struct Endpoints {
    pub authorization: Url,
    pub token: Url,
}

struct KnownEndpoints {
    issuer: String,
    fetched: Instant,
    endpoints: Endpoints,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    jwks_uri: String,
    authorization_endpoint: Option<String>,
    token_endpoint: Option<String>,
}

#[derive(Default)]
pub struct Issuer {
    endpoints: Mutex<Option<KnownEndpoints>>,
    known: watch::Sender<Option<KeySet>>,
    /// When the last fetch ended. It is held during a fetch.
    last_fetch: Arc<Mutex<Option<Instant>>>,
}

impl Issuer {
    /// The keys with this id, or all of them for a token that names none.
    pub async fn keys(&self, oidc: &Oidc, id: Option<&str>) -> Result<Vec<Arc<Key>>, HttpError> {
        let source = KeySource { issuer: oidc.issuer.clone(), jwks_url: oidc.jwks_url.clone() };
        let find = |max_age| {
            let known = self.known.borrow();
            let set = known.as_ref().filter(|set| set.source == source && set.fetched.elapsed() < max_age)?;
            Some(set.keys.iter().filter(|key| id.is_none() || key.id.as_deref() == id).cloned().collect::<Vec<_>>())
        };
        if let Some(keys) = find(FRESH_FOR).filter(|keys| !keys.is_empty()) {
            return Ok(keys);
        }
        self.refresh(source.clone()).await;
        find(USABLE_FOR).ok_or_else(|| {
            HttpError::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "the issuer's keys cannot be had; the server's log says why",
            )
        })
    }

    pub async fn endpoints(&self, oidc: &Oidc) -> anyhow::Result<Endpoints> {
        let is_fresh = |known: &&KnownEndpoints| known.issuer == oidc.issuer && known.fetched.elapsed() < FRESH_FOR;
        if let Some(known) = self.endpoints.lock().await.as_ref().filter(is_fresh) {
            return Ok(known.endpoints.clone());
        }
        let discovery = discover(&oidc.issuer).await?;
        let endpoint = |url: Option<String>| protected(&url.context("it does not offer the authorization code flow")?);
        let authorization = endpoint(discovery.authorization_endpoint)?;
        let endpoints = Endpoints { authorization, token: endpoint(discovery.token_endpoint)? };
        let known = KnownEndpoints { issuer: discovery.issuer, fetched: Instant::now(), endpoints: endpoints.clone() };
        *self.endpoints.lock().await = Some(known);
        Ok(endpoints)
    }

    async fn refresh(&self, source: KeySource) {
        let mut last_fetch = self.last_fetch.clone().lock_owned().await;
        if last_fetch.is_some_and(|ended| ended.elapsed() < FETCH_GAP) {
            return;
        }
        let known = self.known.clone();
        // In a task, so that a client that hangs up cannot cut the fetch short and start another.
        let fetching = tokio::spawn(async move {
            match fetch(&source).await {
                Ok(keys) => drop(known.send_replace(Some(KeySet { source, fetched: Instant::now(), keys }))),
                Err(error) => tracing::warn!("cannot fetch the keys of {}: {error:#}", source.issuer),
            }
            *last_fetch = Some(Instant::now());
        });
        let _ = fetching.await;
    }
}

async fn discover(issuer: &str) -> anyhow::Result<Discovery> {
    let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let found: Discovery = document(&url).await?;
    ensure!(found.issuer == issuer, "it calls itself {:?}, and `issuer` must be exactly that", found.issuer);
    Ok(found)
}

async fn fetch(source: &KeySource) -> anyhow::Result<Vec<Arc<Key>>> {
    #[derive(Deserialize)]
    struct Published {
        keys: Vec<Value>,
    }
    let jwks_url = match &source.jwks_url {
        Some(url) => url.clone(),
        None => discover(&source.issuer).await?.jwks_uri,
    };
    let published: Published = document(&jwks_url).await?;
    Ok(published.keys.into_iter().filter_map(signing_key).map(Arc::new).collect())
}

/// Whoever could change keys on their way here, or read a code on its way there, could sign in as someone else.
fn protected(url: &str) -> anyhow::Result<Url> {
    let parsed: Url = url.parse()?;
    let is_local = parsed.scheme() == "http" && parsed.host_str().is_some_and(is_loopback);
    ensure!(parsed.scheme() == "https" || is_local, "{url} must use https, or be on this machine");
    Ok(parsed)
}

pub fn client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder().timeout(FETCH_TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()
}

async fn document<T: DeserializeOwned>(url: &str) -> anyhow::Result<T> {
    let response = client()?.get(protected(url)?).send().await?;
    ensure!(response.status().is_success(), "{url} answered {}", response.status());
    read_json(response).await
}

pub async fn read_json<T: DeserializeOwned>(response: reqwest::Response) -> anyhow::Result<T> {
    let url = response.url().clone();
    let body = Limited::new(reqwest::Body::from(response), MAX_DOCUMENT_BYTES).collect().await;
    let bytes = body.map_err(anyhow::Error::from_boxed)?.to_bytes();
    serde_json::from_slice(&bytes).with_context(|| format!("{url} is not the document that was expected"))
}

/// Skips what cannot prove a signature: keys for encryption, shared secrets, and unknown kinds.
fn signing_key(published: Value) -> Option<Key> {
    let jwk: Jwk = serde_json::from_value(published).ok()?;
    let public = DecodingKey::from_jwk(&jwk).ok()?;
    let algorithm = match (jwk.common.key_algorithm, &jwk.algorithm) {
        (Some(stated), _) => stated.try_into().ok()?,
        (None, AlgorithmParameters::EllipticCurve(key)) if key.curve == EllipticCurve::P384 => Algorithm::ES384,
        (None, _) => *public.family().algorithms().first()?,
    };
    let signs = jwk.common.public_key_use.is_none_or(|purpose| purpose == PublicKeyUse::Signature);
    let fits = algorithm.family() == public.family() && public.family() != AlgorithmFamily::Hmac;
    (signs && fits).then_some(Key { id: jwk.common.key_id, algorithm, public })
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_travel_in_the_clear_only_on_this_machine() {
        let is_protected = |url: &str| super::protected(url).is_ok();
        assert!(["https://id.example.com", "http://localhost:1", "http://[::1]"].into_iter().all(is_protected));
        assert!(
            !["http://id.example.com", "http://10.0.0.1", "http://localhost.example"].into_iter().any(is_protected)
        );
    }
}
