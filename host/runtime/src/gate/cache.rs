//! Recent results of tools without effects, for those whose `cache` is set.

use std::{
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use quick_cache::{Weighter, sync::Cache};

use crate::call::{Digest, Outcome, Usage};

const MAX_BYTES: u64 = 64 << 20;
const EXPECTED_RESULTS: usize = 1024;
/// What an entry costs beside its JSON.
const ENTRY_BYTES: u64 = 128;

/// An outcome as JSON, whose size is known, and when it was made.
type CachedResult = (Arc<str>, Instant);

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, CachedResult> for BySize {
    fn weight(&self, _: &Digest, (json, _): &CachedResult) -> u64 {
        ENTRY_BYTES + json.len() as u64
    }
}

pub(super) struct ResultCache(LazyLock<Cache<Digest, CachedResult, BySize>>);

impl Default for ResultCache {
    fn default() -> Self {
        Self(LazyLock::new(|| Cache::with_weighter(EXPECTED_RESULTS, MAX_BYTES, BySize)))
    }
}

impl ResultCache {
    pub fn get(&self, key: &Digest, fresh_for: Duration) -> Option<Outcome> {
        let (json, _) = self.0.get(key).filter(|(_, made)| made.elapsed() < fresh_for)?;
        Some(Outcome { cached: true, usage: Usage::default(), logs: Vec::new(), ..serde_json::from_str(&json).ok()? })
    }

    pub fn put(&self, key: Digest, outcome: &Outcome) {
        if let Ok(json) = serde_json::to_string(outcome) {
            self.0.insert(key, (json.into(), Instant::now()));
        }
    }
}
