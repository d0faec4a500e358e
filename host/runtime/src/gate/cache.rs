//! Recent results of safe tools, for those whose `cache` is set.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::call::{Digest, Outcome, Usage};

const MAX_BYTES: usize = 64 << 20;
/// What an entry costs beside its JSON.
const ENTRY_BYTES: usize = 128;

#[derive(Default)]
pub(super) struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// Each outcome as JSON, whose size is known, with the time that it was made.
    outcomes: HashMap<Digest, (Instant, String)>,
    bytes: usize,
}

impl Cache {
    pub fn get(&self, key: &Digest, fresh_for: Duration) -> Option<Outcome> {
        let entries = self.0.lock();
        let (_, stored) = entries.outcomes.get(key).filter(|(made, _)| made.elapsed() < fresh_for)?;
        Some(Outcome { cached: true, usage: Usage::default(), logs: Vec::new(), ..serde_json::from_str(stored).ok()? })
    }

    pub fn put(&self, key: Digest, outcome: &Outcome) {
        let Ok(stored) = serde_json::to_string(outcome) else { return };
        let mut entries = self.0.lock();
        if entries.bytes + stored.len() > MAX_BYTES {
            *entries = Entries::default();
        }
        entries.bytes += stored.len() + ENTRY_BYTES;
        entries.outcomes.insert(key, (Instant::now(), stored));
    }
}
