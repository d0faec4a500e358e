//! How much clients may have in progress, on either transport.

use std::sync::Arc;

use tokio::sync::{AcquireError, OwnedSemaphorePermit, Semaphore};

pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// A request takes one slot for each of these, so that one limit bounds both their number and their memory.
const SLOT_BYTES: usize = 256 << 10;

/// For a stdio client, and for one user over HTTP.
pub const CLIENT_SLOTS: u32 = 256;

/// For all HTTP clients together.
pub const SERVER_SLOTS: u32 = 1024;

pub fn slots_for(bytes: usize) -> u32 {
    bytes.clamp(1, MAX_MESSAGE_BYTES).div_ceil(SLOT_BYTES) as u32
}

pub fn too_large() -> String {
    format!("the message is over the limit of {} MiB; send less in one call", MAX_MESSAGE_BYTES >> 20)
}

/// A request's room, which is free again when this is dropped.
pub type Slot = OwnedSemaphorePermit;

#[derive(Clone)]
pub struct RequestSlots {
    free: Arc<Semaphore>,
    total: u32,
}

impl RequestSlots {
    pub fn new(total: u32) -> Self {
        Self { free: Arc::new(Semaphore::new(total as usize)), total }
    }

    pub async fn wait_for(&self, bytes: usize) -> Result<Slot, AcquireError> {
        self.free.clone().acquire_many_owned(slots_for(bytes)).await
    }

    pub fn taken(&self) -> usize {
        self.total as usize - self.free.available_permits()
    }
}
