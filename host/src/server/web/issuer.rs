//! The signing keys of the OpenID Connect issuer, fetched when first needed and as they rotate.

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

#[derive(Default)]
pub struct Issuer {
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

async fn fetch(source: &KeySource) -> anyhow::Result<Vec<Arc<Key>>> {
    #[derive(Deserialize)]
    struct Discovery {
        issuer: String,
        jwks_uri: String,
    }
    #[derive(Deserialize)]
    struct Published {
        keys: Vec<Value>,
    }
    let client =
        reqwest::Client::builder().timeout(FETCH_TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()?;
    let jwks_url = match &source.jwks_url {
        Some(url) => url.clone(),
        None => {
            let url = format!("{}/.well-known/openid-configuration", source.issuer.trim_end_matches('/'));
            let Discovery { issuer, jwks_uri } = document(&client, &url).await?;
            ensure!(issuer == source.issuer, "it calls itself {issuer:?}, and `issuer` must be exactly that");
            jwks_uri
        }
    };
    let published: Published = document(&client, &jwks_url).await?;
    Ok(published.keys.into_iter().filter_map(signing_key).map(Arc::new).collect())
}

/// Whoever could change keys on their way here could sign in as anyone.
fn is_protected(url: &Url) -> bool {
    url.scheme() == "https" || url.host_str().is_some_and(is_loopback)
}

async fn document<T: DeserializeOwned>(client: &reqwest::Client, url: &str) -> anyhow::Result<T> {
    ensure!(is_protected(&url.parse()?), "{url} must use https, or be on this machine");
    let response = client.get(url).send().await?;
    ensure!(response.status().is_success(), "{url} answered {}", response.status());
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
        let is_protected = |url: &str| super::is_protected(&url.parse().unwrap());
        assert!(["https://id.example.com", "http://localhost:1", "http://[::1]"].into_iter().all(is_protected));
        assert!(
            !["http://id.example.com", "http://10.0.0.1", "http://localhost.example"].into_iter().any(is_protected)
        );
    }
}
