//! Brings a store up to this version's format.

use super::sql::{Connection, Durability, Result, StoreError, params};

/// Each entry is one format version. A released entry never changes.
const MIGRATIONS: [&[&str]; 2] = [
    &[include_str!("schema.sql"), include_str!("transcripts.sql")],
    &[
        include_str!("format_2/approvals.sql"),
        include_str!("format_2/changes.sql"),
        include_str!("format_2/upkeep.sql"),
    ],
];

fn version(db: &mut dyn Connection) -> Result<usize> {
    let version = if db.has_table("store_format")? { db.int("SELECT MAX(version) FROM store_format", &[])? } else { 0 };
    usize::try_from(version).ok().filter(|version| *version <= MIGRATIONS.len()).ok_or_else(|| {
        StoreError(format!("it has format {version}, and this toolward reads up to {}: upgrade it", MIGRATIONS.len()))
    })
}

pub(super) fn migrate(db: &mut dyn Connection) -> Result<()> {
    if version(db)? == MIGRATIONS.len() {
        return Ok(());
    }
    db.begin(Durability::Synced)?;
    // Another process may have done it while this one waited for its turn.
    let done = version(db)?;
    db.define("CREATE TABLE IF NOT EXISTS store_format (version BIGINT NOT NULL)")?;
    for (version, scripts) in (1..).zip(MIGRATIONS).skip(done) {
        scripts.iter().try_for_each(|script| db.define(script))?;
        db.execute("INSERT INTO store_format VALUES (?1)", params![version])?;
    }
    db.execute("COMMIT", &[]).map(drop)
}
