//! What the capabilities of one call share: its permit, its meters and its journal.

use std::{
    borrow::Cow,
    sync::{
        LazyLock,
        atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use parking_lot::Mutex;
use toolward_policy::{Capabilities, config::Limits, text::clip};

use super::{refusal::Refusals, report::Log, stdio::Printed};
use crate::{
    call::{Exceeded, HttpRecord, Limit},
    sandbox::Permit,
};

pub(crate) struct RunningCall {
    /// Absent while a component describes itself.
    pub permit: Option<Permit>,
    pub limits: Limits,
    pub started: Instant,
    pub disk: AtomicU64,
    pub requests: AtomicU32,
    pub journal: Mutex<RunJournal>,
}

/// What a call leaves behind, apart from its result. Every part is bounded.
#[derive(Default)]
pub(crate) struct RunJournal {
    pub requests: Vec<HttpRecord>,
    pub refusals: Refusals,
    pub log: Log,
    pub printed: Printed,
}

impl RunningCall {
    pub fn new(permit: Option<Permit>, limits: Limits) -> Self {
        let (disk, requests, journal) = Default::default();
        Self { permit, limits, started: Instant::now(), disk, requests, journal }
    }

    pub fn deadline(&self) -> Instant {
        self.started + self.limits.time.0
    }

    pub fn capabilities(&self) -> &Capabilities {
        static NONE: LazyLock<Capabilities> = LazyLock::new(Capabilities::default);
        self.permit.as_ref().map_or_else(|| &*NONE, |permit| &permit.capabilities)
    }

    pub fn charge_disk(&self, bytes: u64) -> Result<(), Exceeded> {
        let within_limit = |used: u64| used.checked_add(bytes).filter(|total| *total <= self.limits.disk.0);
        self.disk.fetch_update(Relaxed, Relaxed, within_limit).map(drop).map_err(|_| Exceeded(Limit::Disk))
    }

    /// Shortens a tool's text. Scrubbing comes first, since half a secret would no longer be found.
    pub fn excerpt(&self, text: &str, max_bytes: usize) -> String {
        let scrubbed = self.permit.as_ref().map_or(Cow::Borrowed(text), |permit| permit.secrets.scrub(text));
        clip(&scrubbed, max_bytes)
    }
}
