//! Who is signed in to the console. It is kept here so that signing out holds on every replica.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use toolward_policy::UserId;

use super::{
    Store,
    sql::{Durability, Result, params},
    tokens,
};
use crate::call::Digest;

/// Past this many, a user's new sign-in ends their oldest.
const MAX_PER_USER: i64 = 100;

#[derive(Serialize, Deserialize)]
pub struct SignIn {
    pub user: UserId,
    pub credential: Credential,
    pub expires: Timestamp,
}

/// What someone signed in with.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    /// The digest of one of the store's tokens. Revoking it ends the sign-in.
    Token(Digest),
    Jwt {
        issuer: String,
        groups: Vec<String>,
    },
}

impl Store {
    pub async fn sign_in(&self, secret: &str, sign_in: SignIn) -> Result<()> {
        let digest = Digest::of(secret).to_string();
        self.write(Durability::Committed, move |tx| {
            let user = sign_in.user.as_str();
            tx.db.execute("DELETE FROM sign_ins WHERE expires <= ?1", params![tx.now.as_millisecond()])?;
            let oldest = "DELETE FROM sign_ins WHERE user_name = ?1 AND digest NOT IN
                          (SELECT digest FROM sign_ins WHERE user_name = ?1 ORDER BY expires DESC LIMIT ?2)";
            tx.db.execute(oldest, params![user, MAX_PER_USER - 1])?;
            let stored = serde_json::to_string(&sign_in)?;
            let sql = "INSERT INTO sign_ins VALUES (?1, ?2, ?3, ?4)";
            tx.db.execute(sql, params![&digest, user, sign_in.expires.as_millisecond(), &stored]).map(drop)
        })
        .await
    }

    /// The sign-in with this secret, unless it has ended or expired, or its token has been revoked.
    pub async fn signed_in(&self, secret: &str) -> Result<Option<SignIn>> {
        let digest = Digest::of(secret).to_string();
        self.read(move |db| {
            let sql = "SELECT sign_in FROM sign_ins WHERE digest = ?1 AND expires > ?2";
            let row = db.first(sql, params![&digest, Timestamp::now().as_millisecond()])?;
            Ok(match row.and_then(|mut row| row.undamaged_json("sign_ins")) {
                Some(SignIn { credential: Credential::Token(token), .. }) if tokens::find(db, token)?.is_none() => None,
                sign_in => sign_in,
            })
        })
        .await
    }

    pub async fn sign_out(&self, secret: &str) -> Result<()> {
        let digest = Digest::of(secret).to_string();
        let sql = "DELETE FROM sign_ins WHERE digest = ?1";
        self.write(Durability::Synced, move |tx| tx.db.execute(sql, params![&digest]).map(drop)).await
    }
}
