//! Removes what is old from every part of the store that grows.

use std::{collections::HashSet, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use toolward_policy::UserId;

use super::{
    Store, Tx,
    audit::Head,
    sql::{Connection, Durability, Result, params},
};

/// Rows of approvals, or whole sessions, that one transaction deletes.
const BATCH: usize = 50;

pub struct Prune {
    pub before: Timestamp,
    /// A new file, for the audit's records.
    pub archive: PathBuf,
    pub by: UserId,
    /// Whether an audit that does not verify may be pruned too.
    pub accepts_damage: bool,
}

#[derive(Serialize)]
pub struct Pruned {
    /// The last record that was moved to the archive.
    #[serde(rename = "pruned")]
    pub last_record: Option<Head>,
    /// How many sessions can no longer be resumed or undone.
    pub sessions: usize,
    pub approvals: usize,
}

fn texts(db: &mut dyn Connection, sql: &str, time: Timestamp) -> Result<HashSet<String>> {
    Ok(db.query(sql, params![time.as_millisecond()])?.into_iter().filter_map(|mut row| row.text().ok()).collect())
}

/// The sessions in which nothing has happened since `before`, and nothing waits.
///
/// A session goes whole or not at all: with some of its effects gone, `undo` would miss them and a resume repeat them.
fn finished_sessions(db: &mut dyn Connection, before: Timestamp) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct InSession {
        session: String,
    }
    // An effect is numbered as its record in the audit is, so those below the first record are as old as the archive.
    let old = "SELECT session FROM headlines WHERE updated < ?1 UNION SELECT session FROM effects
               EXCEPT SELECT session FROM headlines WHERE updated >= ?1
               EXCEPT SELECT session FROM change_sets WHERE state = 'staged' OR at >= ?1
               EXCEPT SELECT session FROM effects WHERE seq >= (SELECT MIN(seq) FROM audit)";
    let mut sessions = texts(db, old, before)?;
    let unfinished = "SELECT approval FROM approvals WHERE open_until > ?1
                      UNION ALL SELECT entry FROM running WHERE deadline > ?1";
    for text in texts(db, unfinished, Timestamp::now())? {
        if let Ok(InSession { session }) = serde_json::from_str(&text) {
            sessions.remove(&session);
        }
    }
    Ok(sessions.into_iter().collect())
}

/// Its owner and its taint stay, so that using its name again cannot wash it clean.
fn forget_session(tx: &mut Tx<'_>, session: &str) -> Result<()> {
    for table in ["transcripts", "headlines", "effects"] {
        tx.db.execute(&format!("DELETE FROM {table} WHERE session = ?1"), params![session])?;
    }
    Ok(())
}

fn closed_approvals(db: &mut dyn Connection, before: Timestamp) -> Result<Vec<String>> {
    let sql = "SELECT id FROM approvals WHERE created < ?1 AND open_until <= ?2
               EXCEPT SELECT approval FROM allowances";
    let rows = db.query(sql, params![before.as_millisecond(), Timestamp::now().as_millisecond()])?;
    Ok(rows.into_iter().filter_map(|mut row| row.text().ok()).collect())
}

fn forget_approval(tx: &mut Tx<'_>, id: &str) -> Result<()> {
    tx.db.execute("DELETE FROM approvals WHERE id = ?1", params![id]).map(drop)
}

impl Store {
    /// Archives the audit's old records, and deletes the sessions and approvals that are as old.
    ///
    /// An audit that does not verify is a [`Broken`](super::audit::Broken) error.
    pub async fn prune(&self, prune: Prune) -> anyhow::Result<Pruned> {
        // Opening the store makes a reserve where there is room, and on a full disk may itself need the reserve's.
        if self.ping().await.is_err() {
            self.files().inspect(|files| files.release_reserve());
            self.ping().await?;
        }
        self.files().inspect(|files| files.release_reserve());
        let pruned = self.prune_everything(&prune).await;
        self.files().inspect(|files| files.keep_reserve());
        pruned
    }

    async fn prune_everything(&self, prune: &Prune) -> anyhow::Result<Pruned> {
        let before = prune.before;
        self.scan(|db| db.shrink()).await?;
        let last_record = self.archive_audit(prune).await?;
        let sessions = self.scan(move |db| finished_sessions(db, before)).await?;
        self.forget_each(&sessions, forget_session).await?;
        let approvals = self.scan(move |db| closed_approvals(db, before)).await?;
        self.forget_each(&approvals, forget_approval).await?;
        Ok(Pruned { last_record, sessions: sessions.len(), approvals: approvals.len() })
    }

    async fn forget_each(&self, ids: &[String], forget: fn(&mut Tx<'_>, &str) -> Result<()>) -> Result<()> {
        for batch in ids.chunks(BATCH).map(<[String]>::to_vec) {
            self.write(Durability::Committed, move |tx| batch.iter().try_for_each(|id| forget(tx, id))).await?;
            self.scan(|db| db.shrink()).await?;
        }
        Ok(())
    }
}
