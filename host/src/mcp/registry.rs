//! Requests in progress that a later message may want to reach.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio_util::sync::CancellationToken;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Registry<K>(Arc<Mutex<HashMap<K, CancellationToken>>>);

/// Keeps a request in its registry until dropped.
pub struct Entry<K: Hash + Eq> {
    registry: Registry<K>,
    key: K,
}

impl<K> Default for Registry<K> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Hash + Eq + Clone> Registry<K> {
    pub fn enter(&self, key: K, token: CancellationToken) -> Entry<K> {
        lock(&self.0).insert(key.clone(), token);
        Entry { registry: Self(self.0.clone()), key }
    }

    pub fn cancel(&self, key: &K) {
        if let Some(token) = lock(&self.0).get(key) {
            token.cancel();
        }
    }
}

impl<K: Hash + Eq> Drop for Entry<K> {
    fn drop(&mut self) {
        lock(&self.registry.0).remove(&self.key);
    }
}
