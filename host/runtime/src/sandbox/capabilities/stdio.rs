//! A guest's standard output and error, which go to memory and never to the host's own.

use std::{collections::VecDeque, sync::Arc};

use bytes::Bytes;
use wasmtime_wasi::{
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamError, StreamResult},
};

use super::RunningCall;
use crate::call::{Exceeded, Limit, MAX_RESULT_BYTES};

const TAIL_BYTES: usize = 16 << 10;
const WRITE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
    /// The standard output of a command.
    Result,
}

#[derive(Default)]
pub(crate) struct Printed {
    pub stdout: Tail,
    pub stderr: Tail,
    pub result: Vec<u8>,
}

/// The end of a stream, which is where a program says why it died.
#[derive(Default)]
pub(crate) struct Tail {
    bytes: VecDeque<u8>,
    cut: bool,
}

impl Tail {
    fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let excess = self.bytes.len().saturating_sub(TAIL_BYTES);
        self.bytes.drain(..excess);
        self.cut |= excess > 0;
    }

    pub fn text(&mut self) -> String {
        let text = String::from_utf8_lossy(self.bytes.make_contiguous());
        if !self.cut {
            return text.trim().to_owned();
        }
        // The first word may be the second half of a secret, which the scrubber would miss.
        format!("… {}", text.split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim()))
    }
}

#[derive(Clone)]
pub(crate) struct Sink(pub Arc<RunningCall>, pub Stream);

impl IsTerminal for Sink {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Sink {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 asks for this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait::async_trait]
impl Pollable for Sink {
    async fn ready(&mut self) {}
}

impl OutputStream for Sink {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        if bytes.len() > WRITE_BYTES {
            return Err(StreamError::trap("it wrote more than `check-write` allowed"));
        }
        let printed = &mut self.0.journal.lock().printed;
        match self.1 {
            Stream::Stdout => printed.stdout.push(&bytes),
            Stream::Stderr => printed.stderr.push(&bytes),
            Stream::Result if printed.result.len() + bytes.len() > MAX_RESULT_BYTES => {
                return Err(StreamError::Trap(Exceeded(Limit::Output).into()));
            }
            Stream::Result => printed.result.extend_from_slice(&bytes),
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_BYTES)
    }
}
