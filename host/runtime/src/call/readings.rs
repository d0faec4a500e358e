//! What a run reads of the clocks and of chance, kept so that a second run can read the same.

use std::time::{Instant, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// A run that reads the clocks more often than this cannot be repeated.
const MAX_READINGS: usize = 1_000_000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Readings {
    pub seed: [u8; 32],
    /// Nanoseconds since 1970.
    wall: Tape,
    /// Nanoseconds since the first run began, without the waits between runs.
    monotonic: Tape,
    /// When this run went past the end of the monotonic tape, and the tape's last value.
    #[serde(skip)]
    live_since: Option<(Instant, u64)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Tape {
    values: Vec<u64>,
    #[serde(skip)]
    read: usize,
}

impl Tape {
    fn next(&mut self, live: impl FnOnce(Option<u64>) -> u64) -> u64 {
        self.read += 1;
        if let Some(value) = self.values.get(self.read - 1) {
            return *value;
        }
        let value = live(self.values.last().copied());
        if self.values.len() < MAX_READINGS {
            self.values.push(value);
        }
        value
    }
}

impl Readings {
    pub fn new() -> Self {
        Self { seed: rand::random(), wall: Tape::default(), monotonic: Tape::default(), live_since: None }
    }

    pub fn wall(&mut self) -> u64 {
        self.wall.next(|_| UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64)
    }

    pub fn monotonic(&mut self) -> u64 {
        self.monotonic.next(|last| {
            // Go's runtime takes zero for a broken clock.
            let (since, start) = self.live_since.get_or_insert_with(|| (Instant::now(), last.unwrap_or(1)));
            *start + since.elapsed().as_nanos() as u64
        })
    }

    pub fn is_whole(&self) -> bool {
        self.wall.read.max(self.monotonic.read) <= MAX_READINGS
    }
}
