//! Collects what a program prints, in bounded memory.

use std::{collections::VecDeque, io, process::ExitStatus};

use tokio::io::{AsyncRead, AsyncReadExt};
use toolward_runtime::{Secrets, StreamScrubber};

use super::Process;

pub(super) struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a program to its end with nothing on its stdin. The two texts together fit `limit` bytes, or nearly.
pub(super) async fn finish(mut process: Process, secrets: &Secrets, limit: usize) -> io::Result<Finished> {
    process.stdin = None;
    let stdout = read(process.stdout.take(), secrets, limit);
    let stderr = read(process.stderr.take(), secrets, limit);
    let (status, stdout, stderr) = tokio::try_join!(process.wait(), stdout, stderr)?;
    let for_stderr = stderr.total.min(limit.saturating_sub(stdout.total).max(limit / 2));
    Ok(Finished { status, stdout: stdout.text(limit - for_stderr), stderr: stderr.text(for_stderr) })
}

/// The start and the end of a stream. A test run says what went wrong at its end.
#[derive(Default)]
struct Ends {
    start: Vec<u8>,
    end: VecDeque<u8>,
    total: usize,
}

/// Scrubbing comes first, or a cut could leave half a secret.
async fn read(stream: Option<impl AsyncRead + Unpin>, secrets: &Secrets, limit: usize) -> io::Result<Ends> {
    let mut ends = Ends::default();
    let Some(mut stream) = stream else { return Ok(ends) };
    let mut scrubber = StreamScrubber::default();
    let mut chunk = Vec::with_capacity(64 << 10);
    while stream.read_buf(&mut chunk).await? > 0 {
        ends.push(&scrubber.push(secrets, &chunk), limit);
        chunk.clear();
    }
    ends.push(&scrubber.finish(secrets), limit);
    Ok(ends)
}

impl Ends {
    fn push(&mut self, bytes: &[u8], limit: usize) {
        self.total += bytes.len();
        self.start.extend(bytes.iter().take(limit - self.start.len()));
        self.end.extend(bytes);
        self.end.drain(..self.end.len().saturating_sub(limit));
    }

    fn text(mut self, limit: usize) -> String {
        if self.total <= limit {
            return String::from_utf8_lossy(&self.start).into_owned();
        }
        self.start.truncate(limit / 2);
        self.end.drain(..self.end.len() - limit / 2);
        let cut = self.total - self.start.len() - self.end.len();
        let start = String::from_utf8_lossy(&self.start);
        let end = String::from_utf8_lossy(self.end.make_contiguous());
        format!("{start}\n[output truncated: {cut} bytes were cut here]\n{end}")
    }
}
