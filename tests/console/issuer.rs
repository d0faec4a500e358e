//! An OpenID Connect issuer on loopback.

use std::sync::{Arc, Mutex};

use aws_lc_rs::{
    rand::SystemRandom,
    rsa,
    signature::{self, EcdsaKeyPair, KeyPair, RsaEncoding},
};
use axum::{Json, Router, routing::get};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use jiff::Timestamp;
use serde_json::{Value, json};

pub const AUDIENCE: &str = "https://tools.example/mcp";

#[derive(Default)]
pub struct Published {
    pub keys: Vec<Value>,
    pub fetches: usize,
}

pub struct Issuer {
    pub url: String,
    pub published: Arc<Mutex<Published>>,
}

impl Issuer {
    pub fn start(keys: Vec<Value>) -> Self {
        let published = Arc::new(Mutex::new(Published { keys, fetches: 0 }));
        let served = published.clone();
        let keys = async move || {
            let mut published = served.lock().unwrap();
            published.fetches += 1;
            Json(json!({ "keys": published.keys }))
        };
        let url = super::mock(|url| {
            let discovery = Json(json!({ "issuer": url, "jwks_uri": format!("{url}/keys") }));
            Router::new().route("/.well-known/openid-configuration", get(discovery)).route("/keys", get(keys))
        });
        Self { url, published }
    }

    pub fn config(&self) -> String {
        format!("[oidc]\nissuer = \"{}\"\naudience = \"{AUDIENCE}\"\napprover_groups = [\"leads\"]\n", self.url)
    }

    /// Good claims for bob, with `changes` made to them. A null takes a claim out.
    pub fn claims(&self, changes: Value) -> Value {
        let expiry = Timestamp::now().as_second() + 3600;
        let Value::Object(mut claims) = json!({ "iss": self.url, "aud": AUDIENCE, "exp": expiry, "sub": "bob" }) else {
            unreachable!()
        };
        claims.extend(changes.as_object().unwrap().clone());
        claims.retain(|_, value| !value.is_null());
        claims.into()
    }
}

pub fn jwt(header: Value, claims: &Value, sign: impl FnOnce(&[u8]) -> Vec<u8>) -> String {
    let signed = [&header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64.encode(sign(signed.as_bytes())))
}

pub struct EcKey(&'static str, EcdsaKeyPair);

impl EcKey {
    pub fn new(id: &'static str) -> Self {
        Self(id, EcdsaKeyPair::generate(&signature::ECDSA_P256_SHA256_FIXED_SIGNING).unwrap())
    }

    pub fn public(&self) -> Value {
        let (x, y) = self.1.public_key().as_ref()[1..].split_at(32);
        json!({ "kid": self.0, "kty": "EC", "crv": "P-256", "alg": "ES256", "x": BASE64.encode(x), "y": BASE64.encode(y) })
    }

    pub fn sign(&self, claims: &Value) -> String {
        let sign = |bytes: &[u8]| self.1.sign(&SystemRandom::new(), bytes).unwrap().as_ref().to_vec();
        jwt(json!({ "alg": "ES256", "kid": self.0 }), claims, sign)
    }
}

pub struct RsaKey(rsa::KeyPair);

impl RsaKey {
    pub fn new() -> Self {
        Self(rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap())
    }

    /// With no `alg`, as some issuers publish theirs.
    pub fn public(&self) -> Value {
        let modulus = BASE64.encode(self.0.public_key().modulus().big_endian_without_leading_zero());
        json!({ "kid": "rsa", "kty": "RSA", "use": "sig", "n": modulus, "e": "AQAB" })
    }

    pub fn sign(&self, algorithm: &str, padding: &'static dyn RsaEncoding, claims: &Value) -> String {
        jwt(json!({ "alg": algorithm, "kid": "rsa" }), claims, |bytes| {
            let mut signature = vec![0; self.0.public_modulus_len()];
            self.0.sign(padding, &SystemRandom::new(), bytes, &mut signature).unwrap();
            signature
        })
    }
}
