//! Everything that outlives a process: the audit, approvals, budgets, state, sessions and tokens.
//!
//! The logic is written once, against [`sql::Connection`], and runs on SQLite and PostgreSQL.

mod admission;
mod allowances;
mod answers;
mod approvals;
pub mod audit;
mod caps;
pub mod changes;
mod consent;
mod effects;
mod migrations;
mod postgres;
mod prune;
mod running;
mod sessions;
mod sign_ins;
pub(crate) mod sql;
mod sqlite;
mod state;
mod suspended;
mod tokens;
mod transcripts;
mod unspent;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub(crate) use admission::{Admission, Admitted, Completion, Intent};
pub use allowances::Allowance;
pub use answers::{Answer, AnswerError, Approver, CannotApprove, Closed};
pub(crate) use approvals::WaitingFiles;
pub use approvals::{Approval, ApprovalState, OuterCall};
pub(crate) use caps::Cap;
pub(crate) use consent::{Asking, EarlierConsent};
pub use effects::Effect;
use parking_lot::Mutex;
pub use prune::{Prune, Pruned};
pub(crate) use sessions::Taint;
pub use sign_ins::{Credential, SignIn};
pub use sql::StoreError;
use sql::{Connection, Result};
pub use sqlite::{STORE_FILE, create_store_folder};
pub(crate) use state::{Bucket, StateError};
pub(crate) use suspended::{InnerCall, SuspendedRun};
pub use tokens::Token;
use toolward_policy::config::Secret;
pub use transcripts::*;
pub(crate) use writer::Tx;

/// How long a locked or silent database is waited for, before the call is denied.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_READERS: usize = 8;

#[derive(Clone, Debug)]
pub enum Location {
    /// A folder, made on first use.
    Sqlite(PathBuf),
    Postgres(Secret),
}

#[derive(Clone)]
pub struct Store(Arc<StoreState>);

enum Database {
    Sqlite(Arc<sqlite::StoreFiles>),
    Postgres(Secret),
}

struct StoreState {
    database: Database,
    writer: writer::Writer,
    idle_readers: Mutex<Vec<Box<dyn Connection>>>,
    reader_slots: Arc<tokio::sync::Semaphore>,
    turns: state::Turns,
}

impl Store {
    /// Connects on first use, and again after a failure, so a store that is away denies calls until it is back.
    pub fn new(location: Location) -> Self {
        let database = match location {
            Location::Sqlite(folder) => Database::Sqlite(sqlite::StoreFiles::new(folder).into()),
            Location::Postgres(url) => Database::Postgres(url),
        };
        Self(Arc::new(StoreState {
            database,
            writer: writer::Writer::default(),
            idle_readers: Mutex::default(),
            reader_slots: tokio::sync::Semaphore::new(MAX_READERS).into(),
            turns: state::Turns::default(),
        }))
    }

    /// The folder that holds the store, if it is SQLite.
    pub(crate) fn sqlite_folder(&self) -> Option<&std::path::Path> {
        match &self.0.database {
            Database::Sqlite(files) => Some(&files.folder),
            Database::Postgres(_) => None,
        }
    }

    /// Succeeds if the store answers.
    pub async fn ping(&self) -> Result<()> {
        self.read(|db| db.int("SELECT MAX(version) FROM store_format", &[]).map(drop)).await
    }

    /// Writes the whole store to a new file, which is itself a store, while calls go on.
    pub async fn back_up(&self, file: PathBuf) -> anyhow::Result<()> {
        let Some(files) = self.files().cloned() else {
            anyhow::bail!("the store is on PostgreSQL, so back it up with that server's own `pg_dump`");
        };
        anyhow::ensure!(file.symlink_metadata().is_err(), "it exists already, and a backup replaces nothing");
        self.ping().await?;
        tokio::task::spawn_blocking(move || sqlite::Sqlite::open(&files)?.back_up(&file)).await?
    }

    fn files(&self) -> Option<&Arc<sqlite::StoreFiles>> {
        match &self.0.database {
            Database::Sqlite(files) => Some(files),
            Database::Postgres(_) => None,
        }
    }

    fn connect(&self) -> Result<Box<dyn Connection>> {
        let mut db: Box<dyn Connection> = match &self.0.database {
            Database::Sqlite(files) => Box::new(sqlite::Sqlite::open(files)?),
            Database::Postgres(url) => Box::new(postgres::Postgres::open(url.expose())?),
        };
        migrations::migrate(db.as_mut())?;
        Ok(db)
    }

    /// Runs a few indexed queries. On SQLite a reader never waits, so they run in place.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut dyn Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let idle = self.files().is_some().then(|| self.0.idle_readers.lock().pop());
        match idle.flatten() {
            Some(db) => self.read_on(db, job),
            None => self.scan(job).await,
        }
    }

    /// Runs queries that may take a while, off the async threads.
    pub(crate) async fn scan<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut dyn Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let slot = tokio::time::timeout(TIMEOUT, self.0.reader_slots.clone().acquire_owned()).await;
        let slot = slot.map_err(|_| StoreError(format!("no connection was free within {TIMEOUT:?}")))?;
        let store = self.clone();
        let work = move || {
            // The work goes on when its caller stops waiting, so it keeps the slot itself.
            let _slot = slot;
            let idle = std::iter::from_fn(|| store.0.idle_readers.lock().pop()).find(|db| db.is_alive());
            store.read_on(idle.map_or_else(|| store.connect(), Ok)?, job)
        };
        tokio::task::spawn_blocking(work).await.map_err(|error| StoreError(error.to_string()))?
    }

    /// A connection that failed is not used again.
    fn read_on<T>(&self, mut db: Box<dyn Connection>, job: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        db.check_in_place()?;
        let value = job(db.as_mut())?;
        self.0.idle_readers.lock().push(db);
        Ok(value)
    }
}

fn millis(span: Duration) -> i64 {
    i64::try_from(span.as_millis()).unwrap_or(i64::MAX)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}
