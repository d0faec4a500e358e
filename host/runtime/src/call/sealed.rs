//! Arguments that hold secrets, kept so that only a host which knows those secrets can read them.
//!
//! Records hold scrubbed arguments. Resuming or undoing a call needs the real ones, and the store must not have
//! them. So they are encrypted, under a key that is made of the very secrets that they hold.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use toolward_policy::config::Secret;

use super::{Digest, Secrets, random_id};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sealed {
    salt: String,
    /// Tells which secrets make the key.
    tags: Vec<Digest>,
    ciphertext: String,
}

fn tag(salt: &str, secret: &Secret) -> Digest {
    Digest::of_parts(&[&"tag", &salt, &secret.expose()])
}

/// The salt makes each key new, so one fixed nonce does for all.
fn cipher(salt: &str, secrets: &[&Secret]) -> Option<(LessSafeKey, Nonce)> {
    let start = Digest::of_parts(&[&"key", &salt]);
    let key = secrets.iter().fold(start, |key, secret| Digest::of_parts(&[&key, &secret.expose()]));
    let key = UnboundKey::new(&AES_256_GCM, key.as_ref()).ok()?;
    Some((LessSafeKey::new(key), Nonce::assume_unique_for_key([0; 12])))
}

impl Sealed {
    /// `None` if `text` holds no secret.
    pub fn new(secrets: &Secrets, text: &str) -> Option<Self> {
        let held = Some(secrets.held_by(text)).filter(|held| !held.is_empty())?;
        let salt = random_id("", 32);
        let (key, nonce) = cipher(&salt, &held)?;
        let mut bytes = text.as_bytes().to_vec();
        key.seal_in_place_append_tag(nonce, Aad::empty(), &mut bytes).ok()?;
        let tags = held.iter().map(|secret| tag(&salt, secret)).collect();
        Some(Self { salt, tags, ciphertext: BASE64_STANDARD.encode(bytes) })
    }

    /// `None` if one of its secrets is no longer configured.
    pub fn open(&self, secrets: &Secrets) -> Option<String> {
        let find = |wanted: &Digest| secrets.values().iter().find(|secret| tag(&self.salt, secret) == *wanted);
        let (key, nonce) = cipher(&self.salt, &self.tags.iter().map(find).collect::<Option<Vec<_>>>()?)?;
        let mut bytes = BASE64_STANDARD.decode(&self.ciphertext).ok()?;
        String::from_utf8(key.open_in_place(nonce, Aad::empty(), &mut bytes).ok()?.to_vec()).ok()
    }
}
