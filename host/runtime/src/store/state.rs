//! The key-value state of components. A call's writes wait in memory until it succeeds.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use toolward_policy::units::Size;

use super::{
    Store, StoreError, Tx,
    sql::{Connection, Result, params},
};

const MAX_KEY_BYTES: usize = 1024;
/// What an entry costs beside its key and value, so that empty ones are not free.
const ENTRY_BYTES: i64 = 32;

#[derive(Debug)]
pub(crate) enum StateError {
    NotPermitted(String),
    Quota(String),
    Unavailable(String),
}

impl From<StoreError> for StateError {
    fn from(error: StoreError) -> Self {
        tracing::error!("{error}");
        Self::Unavailable("the state could not be read".to_owned())
    }
}

/// The queue for each bucket within this process. Across processes, the lease does the same.
#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

/// One call's view of one bucket.
#[derive(Clone)]
pub(crate) struct Bucket(Arc<BucketView>);

struct BucketView {
    store: Store,
    name: Arc<str>,
    /// `None` when the call may only read.
    quota: Option<Size>,
    writes: Mutex<Writes>,
}

#[derive(Default)]
pub(crate) struct Writes {
    bucket: Arc<str>,
    /// `None` deletes.
    values: BTreeMap<String, Option<Vec<u8>>>,
    /// The bucket's size with these writes, once there are any.
    used: Option<i64>,
    /// The key that was last read and the size of its stored value, since it is often the next one written.
    last_read: Option<(String, Option<i64>)>,
}

fn cost(key: &str, value_bytes: Option<i64>) -> i64 {
    value_bytes.map_or(0, |bytes| key.len() as i64 + bytes + ENTRY_BYTES)
}

fn length(value: &Option<Vec<u8>>) -> Option<i64> {
    value.as_ref().map(|value| value.len() as i64)
}

impl Store {
    pub(crate) fn bucket(&self, name: &str, quota: Option<Size>) -> Bucket {
        let name: Arc<str> = name.into();
        let writes = Mutex::new(Writes { bucket: name.clone(), ..Writes::default() });
        Bucket(Arc::new(BucketView { store: self.clone(), name, quota, writes }))
    }

    pub(crate) async fn take_turn(&self, bucket: &str) -> OwnedMutexGuard<()> {
        let queue = {
            let mut queues = self.0.turns.0.lock();
            queues.retain(|_, queue| queue.strong_count() > 0);
            let queue = queues.get(bucket).and_then(Weak::upgrade).unwrap_or_default();
            queues.insert(bucket.to_owned(), Arc::downgrade(&queue));
            queue
        };
        queue.lock_owned().await
    }
}

impl Bucket {
    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StateError> {
        if let Some(written) = self.0.writes.lock().values.get(key) {
            return Ok(written.clone());
        }
        let (bucket, wanted) = (self.0.name.clone(), key.to_owned());
        let sql = "SELECT content FROM state WHERE bucket = ?1 AND name = ?2";
        let read = move |db: &mut dyn Connection| db.first(sql, params![&*bucket, wanted.as_bytes()]);
        let value = self.0.store.read(read).await?.map(|mut row| row.bytes()).transpose()?;
        self.0.writes.lock().last_read = Some((key.to_owned(), length(&value)));
        Ok(value)
    }

    pub async fn set(&self, key: String, value: Vec<u8>) -> Result<(), StateError> {
        self.put(key, Some(value)).await
    }

    pub async fn delete(&self, key: String) -> Result<(), StateError> {
        self.put(key, None).await
    }

    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>, StateError> {
        // No UTF-8 text holds the byte 0xff, so it bounds every key with this prefix.
        let (bucket, low, high) = (self.0.name.clone(), prefix.to_owned(), [prefix.as_bytes(), &[0xff]].concat());
        let sql = "SELECT name FROM state WHERE bucket = ?1 AND name >= ?2 AND name < ?3";
        let rows =
            self.0.store.read(move |db| db.query(sql, params![&*bucket, low.as_bytes(), high.as_slice()])).await?;
        let stored = rows.into_iter().map(|mut row| Ok(String::from_utf8_lossy(&row.bytes()?).into_owned()));
        let mut keys = stored.collect::<Result<BTreeSet<String>>>()?;
        let writes = self.0.writes.lock();
        for (key, value) in writes.values.range(prefix.to_owned()..).take_while(|(key, _)| key.starts_with(prefix)) {
            let _ = if value.is_some() { keys.insert(key.clone()) } else { keys.remove(key) };
        }
        Ok(keys.into_iter().collect())
    }

    async fn put(&self, key: String, value: Option<Vec<u8>>) -> Result<(), StateError> {
        let Some(quota) = self.0.quota else {
            return Err(StateError::NotPermitted("not permitted: this tool may only read its state".to_owned()));
        };
        if key.len() > MAX_KEY_BYTES {
            return Err(StateError::Quota(format!("a key may have at most {MAX_KEY_BYTES} bytes")));
        }
        let (used, stored) = self.sizes(&key).await?;
        let mut writes = self.0.writes.lock();
        let growth = cost(&key, length(&value)) - cost(&key, writes.values.get(&key).map_or(stored, length));
        let used = used + growth;
        if growth > 0 && used.unsigned_abs() > quota.0 {
            return Err(StateError::Quota(format!("the state would pass its quota of {quota}")));
        }
        writes.used = Some(used);
        // Deleting what was never stored leaves nothing to remember, so it cannot fill the host's memory.
        if value.is_none() && stored.is_none() {
            writes.values.remove(&key)
        } else {
            writes.values.insert(key, value)
        };
        Ok(())
    }

    /// The size of the bucket, and of the key's stored value. Under the lease, nobody else changes either.
    async fn sizes(&self, key: &str) -> Result<(i64, Option<i64>)> {
        if let Writes { used: Some(used), last_read: Some((read, stored)), .. } = &*self.0.writes.lock()
            && read == key
        {
            return Ok((*used, *stored));
        }
        let (bucket, wanted, used) = (self.0.name.clone(), key.to_owned(), self.0.writes.lock().used);
        let read = move |db: &mut dyn Connection| {
            let sql = "SELECT length(content) FROM state WHERE bucket = ?1 AND name = ?2";
            let stored = db.first(sql, params![&*bucket, wanted.as_bytes()])?.map(|mut row| row.int()).transpose()?;
            let used =
                used.map_or_else(|| db.int("SELECT used FROM buckets WHERE name = ?1", params![&*bucket]), Ok)?;
            Ok((used, stored))
        };
        self.0.store.read(read).await
    }

    pub fn take_writes(&self) -> Option<Writes> {
        Some(std::mem::take(&mut *self.0.writes.lock())).filter(|writes| !writes.values.is_empty())
    }
}

impl Writes {
    pub(super) fn commit(self, tx: &mut Tx<'_>) -> Result<()> {
        let bucket = &*self.bucket;
        for (key, value) in &self.values {
            match value {
                Some(value) => tx.db.execute(
                    "INSERT INTO state VALUES (?1, ?2, ?3) ON CONFLICT (bucket, name) DO UPDATE SET content = excluded.content",
                    params![bucket, key.as_bytes(), value.as_slice()],
                ),
                None => tx.db.execute("DELETE FROM state WHERE bucket = ?1 AND name = ?2", params![bucket, key.as_bytes()]),
            }?;
        }
        let sql = "INSERT INTO buckets VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET used = excluded.used";
        tx.db.execute(sql, params![bucket, self.used.unwrap_or(0)]).map(drop)
    }
}
