//! What was said in each session of the agent loop.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Store,
    sql::{Durability, Result, params},
};

/// How a session stands, for lists.
#[derive(Debug, Serialize, Deserialize)]
pub struct Headline {
    pub session: String,
    pub user: String,
    pub time: Timestamp,
    pub status: String,
    /// The start of its first task.
    pub task: String,
    /// `None` in a headline that was stored before these were counted.
    #[serde(flatten)]
    pub unsuccessful: Option<UnsuccessfulCalls>,
}

/// The calls of a session that did not succeed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnsuccessfulCalls {
    pub denials: u64,
    pub failures: u64,
}

impl Store {
    /// Returns false, and changes nothing, when another process has already written at `position`.
    pub async fn append_transcript(
        &self,
        session: &str,
        position: i64,
        entry: String,
        headline: Option<Headline>,
    ) -> Result<bool> {
        let session = session.to_owned();
        self.write(Durability::Committed, move |tx| {
            let sql = "INSERT INTO transcripts VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
            let is_added = tx.db.execute(sql, params![&session, position, &entry])? > 0;
            if let Some(headline) = headline.as_ref().filter(|_| is_added) {
                let sql = "INSERT INTO headlines VALUES (?1, ?2, ?3, ?4) \
                           ON CONFLICT (session) DO UPDATE SET updated = ?3, headline = ?4";
                let text = serde_json::to_string(headline)?;
                tx.db.execute(sql, params![&session, &headline.user, headline.time.as_millisecond(), &text])?;
            }
            Ok(is_added)
        })
        .await
    }

    /// A session's entries, oldest first.
    pub async fn transcript(&self, session: &str) -> Result<Vec<String>> {
        let session = session.to_owned();
        let sql = "SELECT entry FROM transcripts WHERE session = ?1 ORDER BY position";
        self.scan(move |db| db.query(sql, params![&session])?.into_iter().map(|mut row| row.text()).collect()).await
    }

    pub async fn headline(&self, session: &str) -> Result<Option<Headline>> {
        let (session, sql) = (session.to_owned(), "SELECT headline FROM headlines WHERE session = ?1");
        self.read(move |db| db.first(sql, params![&session])?.map(|mut row| row.json()).transpose()).await
    }

    /// The latest sessions of one user, or of all, newest first.
    pub async fn headlines(&self, user: Option<String>, limit: u32) -> Result<Vec<Headline>> {
        self.scan(move |db| {
            let rows = match &user {
                Some(user) => {
                    let sql = "SELECT headline FROM headlines WHERE user_name = ?1 ORDER BY updated DESC LIMIT ?2";
                    db.query(sql, params![user, i64::from(limit)])?
                }
                None => {
                    let sql = "SELECT headline FROM headlines ORDER BY updated DESC LIMIT ?1";
                    db.query(sql, params![i64::from(limit)])?
                }
            };
            rows.into_iter().map(|mut row| row.json()).collect()
        })
        .await
    }
}
