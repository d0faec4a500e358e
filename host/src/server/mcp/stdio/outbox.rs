//! Messages on their way to the client. Those that are ready together leave in one write.

use std::{io, mem, task::Poll};

use parking_lot::Mutex;
use rmcp::model::ServerJsonRpcMessage;
use tokio::{io::AsyncWriteExt, sync::Notify};

use super::streams::Output;
use crate::server::mcp::limits::RequestSlots;

/// Past this much unwritten, nothing more is taken on until the client reads.
const BACKLOG_BYTES: usize = 16 << 20;
const KEPT_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<Queue>,
    filled: Notify,
    emptied: Notify,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    is_closed: bool,
}

impl Outbox {
    pub fn push(&self, message: &ServerJsonRpcMessage) {
        let mut line = Vec::with_capacity(256);
        if let Err(error) = serde_json::to_writer(&mut line, message) {
            return tracing::error!("a message could not be written as JSON: {error}");
        }
        line.push(b'\n');
        self.queue.lock().bytes.append(&mut line);
        self.filled.notify_one();
    }

    pub async fn room(&self) {
        let is_full = || self.queue.lock().bytes.len() > BACKLOG_BYTES;
        while is_full() {
            let emptied = self.emptied.notified();
            if is_full() {
                emptied.await;
            }
        }
    }

    pub fn close(&self) {
        self.queue.lock().is_closed = true;
        self.filled.notify_one();
    }

    /// Writes until the outbox is closed and empty.
    pub async fn deliver(&self, mut output: Output, requests: &RequestSlots) -> io::Result<()> {
        let mut batch = Vec::new();
        loop {
            self.filled.notified().await;
            if requests.taken() > 0 {
                let_queued_tasks_run().await;
            }
            let is_closed = {
                let mut queue = self.queue.lock();
                mem::swap(&mut queue.bytes, &mut batch);
                queue.is_closed
            };
            self.emptied.notify_waiters();
            output.write_all(&batch).await?;
            output.flush().await?;
            if is_closed {
                return Ok(());
            }
            batch.clear();
            batch.shrink_to(KEPT_BYTES);
        }
    }
}

/// Goes to the back of this worker's queue, once. Tokio's `yield_now` would wait until the queue is empty.
async fn let_queued_tasks_run() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        if mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
