//! Counts what a call writes, creates and holds open.

use std::sync::{Arc, Weak};

use bytes::Bytes;
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

use crate::{call::Exceeded, sandbox::capabilities::RunningCall};

pub(super) const MAX_OPEN: usize = 256;
/// An empty file or folder still takes room. The first few are free, so that a small limit means what it says.
const ENTRY_BYTES: u64 = 4096;
const FREE_ENTRIES: u64 = 16;

#[derive(Default)]
pub(super) struct Meter {
    created: u64,
    /// A stream keeps its file open after the descriptor is dropped, so what is counted is the file.
    open: Vec<Weak<dyn Send + Sync>>,
}

impl Meter {
    pub fn create(&mut self, call: &RunningCall) -> Result<(), Exceeded> {
        self.created += 1;
        if self.created > FREE_ENTRIES { call.charge_disk(ENTRY_BYTES) } else { Ok(()) }
    }

    pub fn has_room(&mut self) -> bool {
        if self.open.len() >= MAX_OPEN {
            self.open.retain(|file| file.strong_count() > 0);
        }
        self.open.len() < MAX_OPEN
    }

    pub fn opened(&mut self, file: &Arc<impl Send + Sync + 'static>) {
        self.open.push(Arc::downgrade(file) as _);
    }
}

/// A file's output stream, charged to the disk limit before each write.
pub(super) struct Metered {
    pub stream: DynOutputStream,
    pub call: Arc<RunningCall>,
    /// The hole between the file's end and where the first write lands.
    pub gap: u64,
}

impl Metered {
    fn charge(&mut self, bytes: &Bytes) -> StreamResult<()> {
        let cost = std::mem::take(&mut self.gap).saturating_add(bytes.len() as u64);
        self.call.charge_disk(cost).map_err(|exceeded| StreamError::Trap(exceeded.into()))
    }
}

#[async_trait::async_trait]
impl Pollable for Metered {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}

#[async_trait::async_trait]
impl OutputStream for Metered {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(&bytes)?;
        self.stream.write(bytes)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(&bytes)?;
        self.stream.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.stream.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.stream.check_write()
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}
