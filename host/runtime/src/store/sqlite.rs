//! The store on SQLite, in the workspace's `.toolward/`.

use std::{fs, os::unix::fs::DirBuilderExt, path::Path, time::Duration};

use rusqlite::{
    OpenFlags, ToSql,
    config::DbConfig,
    params_from_iter,
    types::{Assign, ValueRef},
};

use super::{
    TIMEOUT,
    sql::{Cell, Connection, Durability, Param, Result, Row, StoreError, params},
};

/// The database's name inside the store's folder.
pub const STORE_FILE: &str = "store.db";

pub(super) struct Sqlite {
    connection: rusqlite::Connection,
    durability: Durability,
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

/// Makes the store's folder, for its owner only and hidden from git.
pub fn create_store_folder(folder: &Path) -> std::io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    fs::write(folder.join(".gitignore"), "*\n")
}

impl Sqlite {
    pub fn open(folder: &Path) -> Result<Self> {
        let file = folder.join(STORE_FILE);
        let failed = |error: std::io::Error| StoreError(format!("cannot create its folder or file: {error}"));
        if !file.exists() {
            create_store_folder(folder).map_err(failed)?;
            Self::create(folder, &file).map_err(failed)?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = rusqlite::Connection::open_with_flags(&file, flags)?;
        connection.busy_timeout(TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        // A checkpoint at exit would cost every short command two syncs. The log is part of the store.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA cache_size = -512;
             PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 4194304;",
        )?;
        Ok(Self { connection, durability: Durability::Committed })
    }

    /// The file appears already in WAL mode, since SQLite does not wait when processes race to switch it.
    fn create(folder: &Path, file: &Path) -> std::io::Result<()> {
        let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
        rusqlite::Connection::open(&draft)
            .and_then(|connection| connection.execute_batch("PRAGMA journal_mode = WAL"))
            .map_err(std::io::Error::other)?;
        match draft.persist_noclobber(file) {
            Err(lost) if lost.error.kind() != std::io::ErrorKind::AlreadyExists => Err(lost.error),
            _ => fs::File::open(folder)?.sync_all(),
        }
    }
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
                    ValueRef::Text(_) => Cell::Text(row.get(index)?),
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
}
