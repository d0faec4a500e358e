//! Clocks for the runs that must come out the same each time.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock};

use crate::call::Readings;

/// Gives what an earlier run read, and then the real time.
#[derive(Clone)]
pub(super) struct Repeatable(pub Arc<Mutex<Readings>>);

impl HostWallClock for Repeatable {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(self.0.lock().wall())
    }
}

impl HostMonotonicClock for Repeatable {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.0.lock().monotonic()
    }
}

pub(super) struct Stopped;

impl HostWallClock for Stopped {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        Duration::from_secs(1_700_000_000)
    }
}

impl HostMonotonicClock for Stopped {
    fn resolution(&self) -> u64 {
        1
    }

    /// Go's runtime takes zero for a broken clock.
    fn now(&self) -> u64 {
        1_000_000_000
    }
}
