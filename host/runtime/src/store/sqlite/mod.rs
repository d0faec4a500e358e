//! The store on SQLite, in the workspace's `.toolward/`.

mod files;

use std::{path::Path, sync::Arc, time::Duration};

use files::FileId;
pub(super) use files::StoreFiles;
pub use files::{STORE_FILE, create_store_folder};
use rusqlite::{
    ToSql,
    config::DbConfig,
    params_from_iter,
    types::{Assign, ValueRef},
};

use super::{
    TIMEOUT,
    sql::{Cell, Connection, Durability, Param, Result, Row, StoreError, params},
};

pub(super) struct Sqlite {
    connection: rusqlite::Connection,
    durability: Durability,
    files: Arc<StoreFiles>,
    log: Option<FileId>,
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self(error.to_string())
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match *self {
            Self::Int(value) => ValueRef::Integer(value),
            Self::Text(text) => text.map_or(ValueRef::Null, |text| ValueRef::Text(text.as_bytes())),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        }
        .to_sql(assign)
    }
}

impl Sqlite {
    pub fn open(files: &Arc<StoreFiles>) -> Result<Self> {
        let (connection, log) = files.open(configure)?;
        Ok(Self { connection, durability: Durability::Committed, files: files.clone(), log })
    }

    pub fn back_up(&self, file: &Path) -> anyhow::Result<()> {
        StoreFiles::back_up(&self.connection, file)
    }
}

fn configure(connection: &rusqlite::Connection) -> Result<()> {
    connection.busy_timeout(TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    // A checkpoint at exit would cost every short command two syncs. The log is part of the store.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA cache_size = -512;
         PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 4194304;",
    )?)
}

impl Connection for Sqlite {
    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64> {
        Ok(self.connection.prepare_cached(sql)?.execute(params_from_iter(params))? as u64)
    }

    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let columns = statement.column_count();
        let rows = statement.query_map(params_from_iter(params), |row| {
            let cell = |index| {
                Ok(match row.get_ref(index)? {
                    ValueRef::Integer(value) => Cell::Int(value),
                    // Failing here would let one damaged value hide every row beside it.
                    ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into_owned()),
                    ValueRef::Blob(bytes) => Cell::Bytes(bytes.to_vec()),
                    ValueRef::Null | ValueRef::Real(_) => Cell::Null,
                })
            };
            Ok(Row((0..columns).map(cell).collect::<rusqlite::Result<Vec<_>>>()?.into_iter()))
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    fn define(&mut self, script: &str) -> Result<()> {
        let script = script.replace("{rowid}", "INTEGER PRIMARY KEY").replace("{text}", "TEXT");
        Ok(self.connection.execute_batch(&script.replace("{compact}", "WITHOUT ROWID"))?)
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        Ok(self.first("SELECT 1 FROM sqlite_schema WHERE name = ?1", params![name])?.is_some())
    }

    fn begin(&mut self, durability: Durability) -> Result<()> {
        if self.durability != durability {
            let level = if durability == Durability::Synced { "FULL" } else { "NORMAL" };
            self.connection.pragma_update(None, "synchronous", level)?;
            self.durability = durability;
        }
        self.execute("BEGIN IMMEDIATE", &[]).map(drop)
    }

    fn try_begin(&mut self) -> bool {
        let began = self.connection.busy_timeout(Duration::ZERO).is_ok() && self.begin(Durability::Committed).is_ok();
        // This fails only on a closed connection, where the next statement fails too.
        let _ = self.connection.busy_timeout(TIMEOUT);
        began
    }

    fn check_in_place(&self) -> Result<()> {
        self.files.check(self.log)
    }

    fn free_bytes(&self) -> Option<u64> {
        self.files.disk_bytes().map(|(_, free)| free)
    }

    fn shrink(&mut self) -> Result<()> {
        // A few pages at a time, since each that moves goes through the log, and the disk may be full.
        loop {
            self.query("PRAGMA wal_checkpoint(PASSIVE)", &[])?;
            let unused_pages = self.int("PRAGMA freelist_count", &[])?;
            self.query("PRAGMA incremental_vacuum(128)", &[])?;
            if self.int("PRAGMA freelist_count", &[])? >= unused_pages {
                return Ok(());
            }
        }
    }
}
