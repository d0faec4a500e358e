//! Moves the oldest records to a file, leaving a chain that still verifies.

use std::{
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use jiff::Timestamp;
use serde::Deserialize;

use super::{AuditEntry, AuditStatus, Event, Head, Verifier, chain::BLOCK, verify::each_line};
use crate::store::{
    Store,
    sql::{Connection, Durability, params},
};

/// Records deleted in one transaction, so that calls are not held up for long.
const STEP: i64 = 20_000;

#[derive(Deserialize)]
struct Dated {
    time: Timestamp,
}

/// Writes the records before `before` to a new file. Returns where each step of the prune ends.
fn archive(db: &mut dyn Connection, before: Timestamp, path: &Path) -> anyhow::Result<Vec<Head>> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut file = BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
    let (mut verifier, mut steps) = (Verifier::default(), Vec::new());
    each_line(db, |line| -> anyhow::Result<bool> {
        if serde_json::from_str::<Dated>(line)?.time >= before {
            return Ok(false);
        }
        verifier.push(line)?;
        writeln!(file, "{line}")?;
        steps.pop_if(|step: &mut Head| step.seq % STEP != 0);
        steps.push(verifier.last());
        Ok(true)
    })?;
    if !steps.is_empty() {
        let file = file.into_inner()?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path).map_err(|failure| failure.error)?;
        std::fs::File::open(folder)?.sync_all()?;
    }
    Ok(steps)
}

impl Store {
    /// Archives the records before `before` in a new file, then deletes them. Returns the last one, if any.
    pub async fn prune_audit(&self, before: Timestamp, file: PathBuf, by: &str) -> anyhow::Result<Option<Head>> {
        // Pruning a broken chain would make it whole again, and hide that it was broken.
        self.verify_audit(None).await?.context("nothing was pruned, because the audit does not verify")?;
        let failed = format!("nothing was pruned, because {} could not be written as a new file", file.display());
        let steps = self.scan(move |db| Ok(archive(db, before, &file))).await?.context(failed)?;
        for step in steps.iter().copied() {
            let (user, status) = (by.to_owned(), AuditStatus::Pruned);
            let entry = AuditEntry { event: Event::Prune, user, status, pruned: Some(step), ..AuditEntry::default() };
            self.write(Durability::Synced, move |tx| {
                tx.record(&entry)?;
                tx.db.execute("DELETE FROM audit WHERE seq <= ?1", params![step.seq])?;
                tx.db.execute("DELETE FROM audit_tags WHERE block < ?1", params![step.seq / BLOCK])
            })
            .await?;
        }
        Ok(steps.last().copied())
    }
}
