//! One limit over all of a call's memories and tables.

use wasmtime::ResourceLimiter;

use super::engine::{MAX_INSTANCES, MAX_MEMORIES, MAX_TABLES};

pub(crate) struct MemoryMeter {
    left: u64,
    /// A guest that is refused memory goes on to abort, which alone would not name the cause.
    pub(super) refused: bool,
}

impl MemoryMeter {
    pub(super) fn new(limit: u64) -> Self {
        Self { left: limit, refused: false }
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let left = self.left.checked_sub(bytes as u64);
        self.left = left.unwrap_or(self.left);
        self.refused |= left.is_none();
        Ok(left.is_some())
    }

    /// wasmtime may also report a failure that it never asked about, so nothing is given back.
    fn failed(&mut self) -> wasmtime::Result<()> {
        self.refused = true;
        Ok(())
    }
}

impl ResourceLimiter for MemoryMeter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        self.failed()
    }

    fn table_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        self.failed()
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        MAX_TABLES as usize
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES as usize
    }
}
