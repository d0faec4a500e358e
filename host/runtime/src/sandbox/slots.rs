//! The places in the pool of instances, of which each running call takes one.

use tokio::sync::{Semaphore, SemaphorePermit};

use super::engine::{SLOTS, SPARE_SLOTS};

pub(super) struct Slots {
    free: Semaphore,
    /// For calls from other tools, which cannot wait for a slot while their callers hold them all.
    spare: Semaphore,
}

impl Default for Slots {
    fn default() -> Self {
        Self { free: Semaphore::new(SLOTS as usize), spare: Semaphore::new(SPARE_SLOTS as usize) }
    }
}

impl Slots {
    pub async fn take(&self, inner: bool) -> Option<SemaphorePermit<'_>> {
        match inner {
            true => self.free.try_acquire().or_else(|_| self.spare.try_acquire()).ok(),
            false => self.free.acquire().await.ok(),
        }
    }
}
