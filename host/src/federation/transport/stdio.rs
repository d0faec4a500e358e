//! A server that is a program: one message on each line of its stdin and stdout.

use std::{io, sync::Arc};

use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout},
    sync::Mutex,
};
use tokio_util::sync::CancellationToken;

use super::{MAX_MESSAGE_BYTES, message};
use crate::programs::Process;

pub struct StdioTransport {
    process: Option<Process>,
    stdin: Arc<Mutex<Option<ChildStdin>>>,
    stdout: Option<BufReader<ChildStdout>>,
    /// What has come of the next line. It is kept here since `receive` may be dropped half way.
    line: Vec<u8>,
    closing: CancellationToken,
}

impl StdioTransport {
    pub fn new(mut process: Process) -> Self {
        Self {
            stdin: Arc::new(Mutex::new(process.stdin.take())),
            stdout: process.stdout.take().map(|stdout| BufReader::with_capacity(64 << 10, stdout)),
            process: Some(process),
            line: Vec::new(),
            closing: CancellationToken::new(),
        }
    }
}

impl Transport<RoleClient> for StdioTransport {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let stdin = self.stdin.clone();
        let write = async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            stdin.lock().await.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&line).await
        };
        let write = self.closing.clone().run_until_cancelled_owned(write);
        async { write.await.unwrap_or(Err(io::ErrorKind::BrokenPipe.into())) }
    }

    /// A line that is too long ends the connection, since nothing says which call it answers.
    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let room = MAX_MESSAGE_BYTES - self.line.len();
            self.stdout.as_mut()?.take(room as u64).read_until(b'\n', &mut self.line).await.ok()?;
            let line = std::mem::take(&mut self.line);
            if line.is_empty() || line.len() == MAX_MESSAGE_BYTES {
                return None;
            }
            if let Some(message) = message::read(&String::from_utf8_lossy(&line)) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.closing.cancel();
        self.stdin.lock().await.take();
        if let Some(process) = self.process.take() {
            process.stop().await;
        }
        Ok(())
    }
}
