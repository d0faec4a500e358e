//! Bearer tokens. Only their digests are stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use toolward_policy::UserId;

use super::{
    Store, StoreError, Tx,
    audit::{AuditEntry, AuditStatus, Event},
    sql::{Connection, Durability, Result, params},
};
use crate::call::{Digest, random_id};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    pub id: String,
    /// The user that it proves.
    pub name: UserId,
    pub approver: bool,
    pub created: Timestamp,
}

fn all(db: &mut dyn Connection) -> Result<Vec<(String, Token)>> {
    let rows = db.query("SELECT digest, token FROM tokens", &[])?;
    Ok(rows.into_iter().filter_map(|mut row| Some((row.text().ok()?, row.undamaged_json("tokens")?))).collect())
}

/// A token whose row is damaged proves nobody.
pub(super) fn find(db: &mut dyn Connection, digest: Digest) -> Result<Option<Token>> {
    let row = db.first("SELECT token FROM tokens WHERE digest = ?1", params![&digest.to_string()])?;
    Ok(row.and_then(|mut row| row.undamaged_json("tokens")))
}

fn record(tx: &mut Tx<'_>, token: &Token, status: AuditStatus, by: &UserId) -> Result<i64> {
    let arguments = Some(serde_json::value::to_raw_value(token)?.into());
    tx.record(&AuditEntry { event: Event::Token, user: by.to_string(), status, arguments, ..AuditEntry::default() })
}

impl Store {
    /// Returns the new token and its secret, which cannot be had again.
    pub async fn create_token(&self, name: UserId, approver: bool, by: UserId) -> Result<(Token, String)> {
        let secret = format!("tw_{}", hex::encode(rand::random::<[u8; 32]>()));
        self.write(Durability::Synced, move |tx| {
            let token = Token { id: random_id("t-", 10), name, approver, created: tx.now };
            let (digest, stored) = (Digest::of(&secret).to_string(), serde_json::to_string(&token)?);
            tx.db.execute("INSERT INTO tokens VALUES (?1, ?2)", params![&digest, &stored])?;
            record(tx, &token, AuditStatus::Created, &by)?;
            Ok((token, secret))
        })
        .await
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let mut tokens: Vec<Token> = self.scan(all).await?.into_iter().map(|(_, token)| token).collect();
        tokens.sort_by_key(|token| token.created);
        Ok(tokens)
    }

    /// Revokes the token with this id, or every token of the user with this name. Returns those revoked.
    pub async fn revoke_tokens(&self, id_or_name: String, by: UserId) -> Result<Vec<Token>> {
        self.write(Durability::Synced, move |tx| {
            let mut revoked = Vec::new();
            for (digest, token) in all(tx.db)? {
                if token.id == id_or_name || token.name.as_str() == id_or_name {
                    tx.db.execute("DELETE FROM tokens WHERE digest = ?1", params![&digest])?;
                    record(tx, &token, AuditStatus::Revoked, &by)?;
                    revoked.push(token);
                }
            }
            Ok(revoked)
        })
        .await
    }

    /// A random key that every replica shares, for sealing what travels through a client.
    pub async fn signing_key(&self) -> Result<Vec<u8>> {
        self.write(Durability::Synced, |tx| {
            let sql = "INSERT INTO settings VALUES ('signing key', ?1)
                       ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING content";
            let row = tx.db.first(sql, params![rand::random::<[u8; 32]>().as_slice()])?;
            row.ok_or_else(|| StoreError("it kept no signing key".into()))?.bytes()
        })
        .await
    }

    pub async fn authenticate(&self, secret: &str) -> Result<Option<Token>> {
        let digest = Digest::of(secret);
        self.read(move |db| find(db, digest)).await
    }
}
