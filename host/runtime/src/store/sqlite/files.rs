//! The files of a store on SQLite: making them, and noticing when they are not the ones that they should be.
//!
//! The newest records are in the log, `store.db-wal`, and not yet in `store.db`. The database's `user_version` says
//! where the file belongs, so that one which was parted from its log, or put beside a stranger's, is refused.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags};
use rustix::fs::{FallocateFlags, fallocate, statvfs};

use crate::store::sql::{Result, StoreError};

/// The database's name inside the store's folder.
pub const STORE_FILE: &str = "store.db";
const LOG_FILE: &str = "store.db-wal";
/// Deleting rows takes room too. This file holds some back, for a prune to use when the disk is full.
const RESERVE_FILE: &str = "reserve";
const RESERVE_BYTES: u64 = 8 << 20;

/// The `user_version` of a backup, which has no log. That of a store in use is its [`FileId::stamp`].
const BACKUP_STAMP: i32 = -1;

/// Makes the store's folder, for its owner only and hidden from git.
pub fn create_store_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    fs::write(folder.join(".gitignore"), "*\n")
}

/// Tells one file from another that later takes its name. A file system may use an inode again, at a later time.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FileId {
    inode: u64,
    born: Option<SystemTime>,
}

impl FileId {
    fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok()?;
        Some(Self { inode: file.ino(), born: file.created().ok() })
    }

    fn stamp(self) -> i32 {
        (self.inode % i32::MAX as u64) as i32 + 1
    }
}

#[derive(Clone, Copy)]
enum Binding {
    NotOpened,
    /// This process uses this database and no other, for as long as it runs.
    Database(FileId),
    /// Records went with a log that was deleted while it was in use.
    LogLost,
}

pub(in crate::store) struct StoreFiles {
    pub folder: PathBuf,
    database: PathBuf,
    log: PathBuf,
    binding: Mutex<Binding>,
}

fn stamp_of(connection: &Connection) -> rusqlite::Result<i32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

impl StoreFiles {
    pub fn new(folder: PathBuf) -> Self {
        let database = folder.join(STORE_FILE);
        let log = folder.join(LOG_FILE);
        Self { folder, database, log, binding: Mutex::new(Binding::NotOpened) }
    }

    /// A connection that `configure` has set up, and the log that it writes to.
    pub(super) fn open(&self, configure: fn(&Connection) -> Result<()>) -> Result<(Connection, Option<FileId>)> {
        let mut binding = self.binding.lock();
        let is_first = matches!(*binding, Binding::NotOpened);
        let database = match *binding {
            Binding::NotOpened => self.find_or_create()?,
            Binding::Database(database) if FileId::of(&self.database) == Some(database) => database,
            Binding::Database(_) | Binding::LogLost => return Err(self.lost()),
        };
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.database, flags)?;
        configure(&connection)?;
        if stamp_of(&connection)? != database.stamp() {
            // It is a backup or a copy, or has no stamp yet. On a full disk it must open all the same, to be pruned.
            let stamping = format!("PRAGMA user_version = {}; PRAGMA wal_checkpoint(FULL)", database.stamp());
            connection.execute_batch(&stamping).unwrap_or_else(|error| tracing::debug!("no stamp: {error}"));
        }
        if is_first {
            self.keep_reserve();
        }
        *binding = Binding::Database(database);
        Ok((connection, FileId::of(&self.log)))
    }

    /// Fails if a connection to `log` would read and write files that nobody else can see any more.
    pub(super) fn check(&self, log: Option<FileId>) -> Result<()> {
        let database_now = FileId::of(&self.database);
        let log_now = FileId::of(&self.log);
        let mut binding = self.binding.lock();
        match *binding {
            Binding::Database(database) if database_now == Some(database) && log_now == log => return Ok(()),
            Binding::Database(database) if database_now == Some(database) => *binding = Binding::LogLost,
            _ => {}
        }
        Err(self.lost())
    }

    fn lost(&self) -> StoreError {
        let folder = self.folder.display();
        StoreError(format!("its files in {folder} were deleted or replaced while in use: start toolward again"))
    }

    fn find_or_create(&self) -> Result<FileId> {
        match FileId::of(&self.database) {
            Some(found) => self.check_log_belongs(found)?,
            None => self.create().map_err(|error| StoreError(format!("cannot create its folder or file: {error}")))?,
        }
        FileId::of(&self.database).ok_or_else(|| self.lost())
    }

    fn check_log_belongs(&self, database: FileId) -> Result<()> {
        let Some(uri) = std::path::absolute(&self.database).ok().and_then(|path| url::Url::from_file_path(path).ok())
        else {
            return Ok(());
        };
        // `immutable` reads the file alone, and makes no log.
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let alone = Connection::open_with_flags(format!("{uri}?immutable=1"), flags)?;
        // A file that another process is writing may not be readable alone. One that is damaged fails when it is used.
        let Ok(stamp) = stamp_of(&alone) else { return Ok(()) };
        let log_bytes = fs::metadata(&self.log).ok().map(|log| log.len());
        let log = self.log.display();
        match log_bytes {
            Some(1..) if stamp == BACKUP_STAMP => Err(StoreError(format!(
                "{STORE_FILE} is a backup, and {log} belongs to the store that it replaced. Delete that file and \
                 {STORE_FILE}-shm"
            ))),
            // Where the file was stamped, a log is missing only because some program emptied it into the file.
            None if stamp != BACKUP_STAMP && stamp != database.stamp() && (stamp != 0 || is_empty(&alone)?) => {
                Err(StoreError(format!(
                    "{STORE_FILE} was copied without {LOG_FILE}, which holds its newest records. Copy that too, or \
                     use a file made by `toolward backup`. To go on without those records, create an empty {log}"
                )))
            }
            _ => Ok(()),
        }
    }

    /// The file appears already in WAL mode, since SQLite does not wait when processes race to switch it.
    fn create(&self) -> io::Result<()> {
        create_store_folder(&self.folder)?;
        let draft = tempfile::NamedTempFile::new_in(&self.folder)?.into_temp_path();
        finish_draft(&draft, FileId::of(&draft).map_or(0, FileId::stamp)).map_err(io::Error::other)?;
        match draft.persist_noclobber(&self.database) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
            _ => File::open(&self.folder)?.sync_all(),
        }
    }

    /// Writes all that is committed to one new file, while others go on writing.
    pub(super) fn back_up(connection: &Connection, file: &Path) -> anyhow::Result<()> {
        let folder = crate::store::folder_of(file);
        let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
        // With no prefix, a name that starts with `file:` would be read as a URI.
        connection.execute("VACUUM INTO ?1", [std::path::absolute(&draft)?.to_string_lossy()])?;
        finish_draft(&draft, BACKUP_STAMP)?;
        File::open(&draft)?.sync_all()?;
        draft.persist_noclobber(file).map_err(|failure| failure.error)?;
        Ok(File::open(folder)?.sync_all()?)
    }

    /// The size of the disk, and how much of it is free.
    pub(super) fn disk_bytes(&self) -> Option<(u64, u64)> {
        let disk = statvfs(&self.folder).ok()?;
        Some((disk.f_blocks.saturating_mul(disk.f_frsize), disk.f_bavail.saturating_mul(disk.f_frsize)))
    }

    /// The store works without a reserve, so failing to make one is not an error.
    pub fn keep_reserve(&self) {
        let path = self.folder.join(RESERVE_FILE);
        if path.exists() {
            return;
        }
        let Some((size, free)) = self.disk_bytes() else { return };
        let bytes = RESERVE_BYTES.min(size / 8);
        if free >= 2 * bytes
            && let Ok(file) = File::create_new(&path)
        {
            fallocate(file, FallocateFlags::empty(), 0, bytes).ok();
        }
    }

    pub fn release_reserve(&self) {
        fs::remove_file(self.folder.join(RESERVE_FILE)).ok();
    }
}

fn finish_draft(draft: &Path, stamp: i32) -> rusqlite::Result<()> {
    // Only a database that starts with `auto_vacuum` can give the room of deleted rows back to the disk.
    let script = format!("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA user_version = {stamp}; PRAGMA journal_mode = WAL");
    Connection::open(draft)?.execute_batch(&script)
}

fn is_empty(connection: &Connection) -> rusqlite::Result<bool> {
    connection.query_row("SELECT COUNT(*) = 0 FROM sqlite_schema", [], |row| row.get(0))
}
