//! The rows behind changes to files: the sets, and the bytes that they refer to.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Store, Tx,
    audit::AuditEntry,
    sql::{Connection, Durability, Result, Row, params},
};
use crate::call::{Digest, random_id};

/// In the order in which a person should read them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Deleted,
    Modified,
    Moved,
    Created,
}

impl std::fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One change, as the audit names it. A file that was moved or deleted without being read has no digest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangedPath {
    pub path: PathBuf,
    pub kind: ChangeKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_sha256: Option<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SetState {
    /// A call's own set, which no other call sees.
    Held,
    /// A call's own set, which the session's later calls see.
    Staged,
    /// An inner call's own set, which becomes part of its outer call's.
    Inner,
    /// A call's own set that was applied together with others. It is kept so that the call can be undone alone.
    Joined,
    /// What really happened on disk, merges included.
    Applied,
    Discarded,
    Undone,
}

impl SetState {
    fn name(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Staged => "staged",
            Self::Inner => "inner",
            Self::Joined => "joined",
            Self::Applied => "applied",
            Self::Discarded => "discarded",
            Self::Undone => "undone",
        }
    }
}

pub(crate) struct SetRow {
    pub id: String,
    /// Its place among all sets. A new row without one comes last.
    pub seq: Option<i64>,
    pub session: String,
    /// Empty unless the set is the work of one call.
    pub call: String,
    pub json: String,
}

pub(crate) struct ContentRow {
    pub name: String,
    pub size: u64,
    /// `None` if the store has them already, and empty if they lie in the workspace.
    pub bytes: Option<Vec<u8>>,
}

pub(crate) struct NewSet {
    pub row: SetRow,
    pub state: SetState,
    pub contents: Vec<ContentRow>,
}

/// A set that must still be in the state `from`. With no `to`, it is deleted.
pub(crate) struct Transition {
    pub id: String,
    pub from: SetState,
    pub to: Option<SetState>,
}

/// One transaction on a session's sets.
#[derive(Default)]
pub(crate) struct SetUpdate {
    pub session: String,
    /// The revision that the session's staged sets must still have.
    pub revision: Option<String>,
    pub transitions: Vec<Transition>,
    pub new: Vec<NewSet>,
    pub audit: Option<AuditEntry>,
}

const COLUMNS: &str = "SELECT id, seq, session, call, changes FROM change_sets";

fn set_row(mut row: Row) -> Result<SetRow> {
    Ok(SetRow { id: row.text()?, seq: Some(row.int()?), session: row.text()?, call: row.text()?, json: row.text()? })
}

fn revision(db: &mut dyn Connection, session: &str) -> Result<String> {
    let row = db.first("SELECT revision FROM staged_revisions WHERE session = ?1", params![session])?;
    row.map_or(Ok(String::new()), |mut row| row.text())
}

impl NewSet {
    fn insert(&self, tx: &mut Tx<'_>) -> Result<()> {
        let SetRow { id, seq, session, call, json } = &self.row;
        let seq = match seq {
            Some(seq) => *seq,
            None => tx.db.int("SELECT seq FROM change_sets ORDER BY seq DESC LIMIT 1", &[])? + 1,
        };
        tx.db.execute(
            "INSERT INTO change_sets VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![id, seq, session, call, self.state.name(), tx.now.as_millisecond(), json],
        )?;
        for ContentRow { name, size, bytes } in &self.contents {
            if let Some(bytes) = bytes {
                let sql = "INSERT INTO change_contents VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
                tx.db.execute(sql, params![name, size.cast_signed(), bytes.as_slice()])?;
            }
            tx.db.execute("INSERT INTO change_uses VALUES (?1, ?2) ON CONFLICT DO NOTHING", params![id, name])?;
        }
        Ok(())
    }
}

impl SetUpdate {
    fn is_current(&self, db: &mut dyn Connection) -> Result<bool> {
        for Transition { id, from, .. } in &self.transitions {
            if db.first("SELECT 1 FROM change_sets WHERE id = ?1 AND state = ?2", params![id, from.name()])?.is_none() {
                return Ok(false);
            }
        }
        self.revision.as_ref().map_or(Ok(true), |expected| Ok(*expected == revision(db, &self.session)?))
    }

    fn run(self, tx: &mut Tx<'_>) -> Result<Option<String>> {
        if !self.is_current(tx.db)? {
            return Ok(None);
        }
        for Transition { id, to, .. } in &self.transitions {
            match to {
                Some(to) => tx.db.execute("UPDATE change_sets SET state = ?2 WHERE id = ?1", params![id, to.name()])?,
                None => tx.db.execute("DELETE FROM change_sets WHERE id = ?1", params![id])?,
            };
        }
        self.new.iter().try_for_each(|set| set.insert(tx))?;
        if let Some(entry) = &self.audit {
            tx.record(entry)?;
        }
        let revision = random_id("", 24);
        if self.revision.is_some() || self.transitions.iter().any(|set| set.from == SetState::Staged) {
            let sql = "INSERT INTO staged_revisions VALUES (?1, ?2) ON CONFLICT (session) DO UPDATE SET revision = ?2";
            tx.db.execute(sql, params![&self.session, &revision])?;
        }
        Ok(Some(revision))
    }
}

/// Deletes the bytes that no set uses and adds their names to `released`. Returns the size of the rest.
fn collect_contents(db: &mut dyn Connection, released: &mut Vec<String>) -> Result<i64> {
    db.execute("DELETE FROM change_uses WHERE NOT EXISTS (SELECT 1 FROM change_sets WHERE id = change_set)", &[])?;
    let sql = "DELETE FROM change_contents WHERE NOT EXISTS \
               (SELECT 1 FROM change_uses WHERE change_uses.name = change_contents.name) RETURNING name";
    for mut row in db.query(sql, &[])? {
        released.push(row.text()?);
    }
    db.int("SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM change_contents", &[])
}

/// Lets the oldest finished sets give up about this many bytes. Returns false if none has any.
fn release_oldest(db: &mut dyn Connection, mut excess: i64) -> Result<bool> {
    let sql = "SELECT id, CAST(SUM(size) AS BIGINT) FROM change_sets JOIN change_uses ON change_set = id \
               JOIN change_contents ON change_contents.name = change_uses.name \
               WHERE state NOT IN ('held', 'staged') GROUP BY id, seq ORDER BY seq";
    let sets = db.query(sql, &[])?;
    let found_any = !sets.is_empty();
    for mut set in sets {
        db.execute("DELETE FROM change_uses WHERE change_set = ?1", params![&set.text()?])?;
        excess -= set.int()?;
        if excess <= 0 {
            break;
        }
    }
    Ok(found_any)
}

impl Store {
    /// Returns the new revision of the staged sets, or `None` if the update no longer fits and nothing was written.
    pub(crate) async fn update_sets(&self, durability: Durability, update: SetUpdate) -> Result<Option<String>> {
        self.write(durability, move |tx| update.run(tx)).await
    }

    pub(crate) async fn staged_revision(&self, session: &str) -> Result<String> {
        let session = session.to_owned();
        self.read(move |db| revision(db, &session)).await
    }

    /// Oldest first.
    pub(crate) async fn sets(&self, session: &str, state: SetState) -> Result<Vec<SetRow>> {
        let session = session.to_owned();
        let sql = format!("{COLUMNS} WHERE session = ?1 AND state = ?2 ORDER BY seq");
        let rows = self.scan(move |db| db.query(&sql, params![&session, state.name()])).await?;
        rows.into_iter().map(set_row).collect()
    }

    pub(crate) async fn set(&self, id: &str, state: SetState) -> Result<Option<SetRow>> {
        let id = id.to_owned();
        let sql = format!("{COLUMNS} WHERE id = ?1 AND state = ?2");
        self.read(move |db| db.first(&sql, params![&id, state.name()])?.map(set_row).transpose()).await
    }

    pub(crate) async fn has_set(&self, id: &str) -> Result<bool> {
        let id = id.to_owned();
        self.read(move |db| Ok(db.first("SELECT 1 FROM change_sets WHERE id = ?1", params![&id])?.is_some())).await
    }

    pub(crate) async fn has_content(&self, name: String) -> Result<bool> {
        let sql = "SELECT 1 FROM change_contents WHERE name = ?1";
        self.read(move |db| Ok(db.first(sql, params![&name])?.is_some())).await
    }

    pub(crate) async fn content(&self, name: String) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT content FROM change_contents WHERE name = ?1";
        self.read(move |db| db.first(sql, params![&name])?.map(|mut row| row.bytes()).transpose()).await
    }

    /// Drops the sets that have waited since `before`, the bytes of the finished ones, and then the oldest
    /// bytes past `max_bytes`. A finished set stays, so that `undo` can still name what it cannot restore.
    /// Returns the names of the contents that have gone.
    pub(crate) async fn expire_changes(&self, before: Timestamp, max_bytes: u64) -> Result<Vec<String>> {
        self.write(Durability::Committed, move |tx| {
            for sql in [
                "UPDATE staged_revisions SET revision = revision || '+' WHERE session IN \
                 (SELECT session FROM change_sets WHERE at < ?1 AND state = 'staged')",
                "DELETE FROM change_sets WHERE at < ?1 AND state IN ('held', 'staged')",
                "DELETE FROM change_uses WHERE change_set IN (SELECT id FROM change_sets WHERE at < ?1)",
            ] {
                tx.db.execute(sql, params![before.as_millisecond()])?;
            }
            let mut released = Vec::new();
            loop {
                let excess = collect_contents(tx.db, &mut released)? - max_bytes.cast_signed();
                if excess <= 0 || !release_oldest(tx.db, excess)? {
                    return Ok(released);
                }
            }
        })
        .await
    }

    /// Deletes the old sets of the sessions that a prune has forgotten, and the old held ones that nobody can
    /// answer any more. Returns how many. Their bytes go at the next expiry.
    pub(crate) async fn delete_finished_sets(&self, before: Timestamp) -> Result<u64> {
        self.write(Durability::Synced, move |tx| {
            let finished = "DELETE FROM change_sets WHERE at < ?1 AND state NOT IN ('held', 'staged') \
                            AND NOT EXISTS (SELECT 1 FROM effects WHERE effects.session = change_sets.session)";
            // An approval names the sets that it is about.
            let unanswered = "DELETE FROM change_sets WHERE at < ?1 AND state = 'held' AND NOT EXISTS (SELECT 1 \
                              FROM approvals WHERE open_until > ?2 AND approval LIKE '%' || change_sets.id || '%')";
            let before = before.as_millisecond();
            let deleted = tx.db.execute(finished, params![before])?;
            Ok(deleted + tx.db.execute(unanswered, params![before, tx.now.as_millisecond()])?)
        })
        .await
    }
}
