//! Requests in progress that a later message may want to reach.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub struct Registry<K>(Arc<Mutex<HashMap<K, CancellationToken>>>);

/// Keeps a request in its registry until dropped.
pub struct Registration<K: Hash + Eq> {
    registry: Registry<K>,
    key: K,
}

impl<K> Default for Registry<K> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Hash + Eq + Clone> Registry<K> {
    pub fn enter(&self, key: K, token: CancellationToken) -> Registration<K> {
        self.0.lock().insert(key.clone(), token);
        Registration { registry: Self(self.0.clone()), key }
    }

    pub fn cancel(&self, key: &K) {
        if let Some(token) = self.0.lock().get(key) {
            token.cancel();
        }
    }
}

impl<K: Hash + Eq> Drop for Registration<K> {
    fn drop(&mut self) {
        self.registry.0.lock().remove(&self.key);
    }
}
