//! Moves the oldest records to a file, leaving a chain that still verifies.
//!
//! Each step is synced to the file before it is deleted, and gives its room back before the next. So a prune that is
//! cut short loses nothing, and one on a full disk needs only the room for a step.

use std::{
    fs::{File, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use anyhow::Context;
use jiff::Timestamp;
use serde::Deserialize;

use super::{
    AuditEntry, AuditStatus, Event, Head, Order,
    chain::{BLOCK, link_to},
    query::lines,
};
use crate::store::{
    Prune, Store, folder_of,
    sql::{Connection, Durability, Result, params},
};

/// Deleted in one transaction at most, so that calls are not held up for long.
const STEP_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
struct Dated {
    time: Timestamp,
}

struct Step {
    text: String,
    last: Head,
}

/// The oldest records that are older than `before`, up to number `through`.
fn next_step(db: &mut dyn Connection, before: Timestamp, through: i64) -> Result<Option<Step>> {
    let max_bytes = db.free_bytes().map_or(STEP_BYTES, |free| STEP_BYTES.min(free / 4));
    let mut step: Option<Step> = None;
    loop {
        let found = lines(db, step.as_ref().map_or(i64::MIN, |step| step.last.seq), through, Order::OldestFirst)?;
        if found.is_empty() {
            return Ok(step);
        }
        for (seq, line) in found {
            let is_newer = serde_json::from_str::<Dated>(&line).is_ok_and(|record| record.time >= before);
            if is_newer || step.as_ref().is_some_and(|step| (step.text.len() + line.len()) as u64 > max_bytes) {
                return Ok(step);
            }
            let text = step.map(|step| step.text).unwrap_or_default() + &line + "\n";
            step = Some(Step { text, last: Head { seq, hash: link_to(&line) } });
        }
    }
}

/// Adds all of `text` to the archive, or none of it. The first step makes the file.
fn append(path: &Path, text: &str, is_first: bool) -> io::Result<()> {
    let mut file = OpenOptions::new().append(true).create_new(is_first).mode(0o600).open(path)?;
    let length = file.metadata()?.len();
    let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
    match written {
        Ok(()) => File::open(folder_of(path))?.sync_all(),
        Err(_) if is_first => std::fs::remove_file(path).and(written),
        Err(_) => file.set_len(length).and(written),
    }
}

impl Store {
    /// Returns the last record that was moved, if any.
    pub(in crate::store) async fn archive_audit(&self, prune: &Prune) -> anyhow::Result<Option<Head>> {
        // Pruning a broken chain makes it whole again, so the record of such a prune says what was broken.
        let damage = match self.verify_audit(None).await? {
            Err(broken) if !prune.accepts_damage => return Err(broken.into()),
            verified => verified.err().map(|broken| format!("the audit did not verify: {broken}")),
        };
        let through = self.scan(|db| db.int("SELECT seq FROM audit ORDER BY seq DESC LIMIT 1", &[])).await?;
        let before = prune.before;
        let mut moved: Option<Head> = None;
        while let Some(Step { text, last }) = self.scan(move |db| next_step(db, before, through)).await? {
            let archive = prune.archive.clone();
            let appended = tokio::task::spawn_blocking(move || append(&archive, &text, moved.is_none())).await?;
            let archive = prune.archive.display();
            appended.with_context(|| match moved {
                None => format!("nothing was pruned, because {archive} could not be written as a new file"),
                Some(Head { seq, .. }) => format!("{archive} holds the records up to {seq}, and would take no more"),
            })?;
            let entry = AuditEntry {
                event: Event::Prune,
                user: prune.by.to_string(),
                status: AuditStatus::Pruned,
                result: damage.clone(),
                pruned: Some(last),
                ..AuditEntry::default()
            };
            self.write(Durability::Synced, move |tx| {
                tx.record(&entry)?;
                tx.db.execute("DELETE FROM audit WHERE seq <= ?1", params![last.seq])?;
                tx.db.execute("DELETE FROM audit_tags WHERE block < ?1", params![last.seq / BLOCK])
            })
            .await?;
            self.scan(|db| db.shrink()).await?;
            moved = Some(last);
        }
        Ok(moved)
    }
}
