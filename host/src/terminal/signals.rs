//! The signals that ask this process to stop.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// While one exists, Ctrl-C and SIGTERM no longer end the process, so that running calls can end with a record.
pub struct StopSignals {
    interrupt: Signal,
    terminate: Signal,
    /// SIGTERM has come, which asks for the end of more than the work in hand.
    pub is_terminated: bool,
}

impl StopSignals {
    pub fn catch() -> io::Result<Self> {
        let interrupt = signal(SignalKind::interrupt())?;
        let terminate = signal(SignalKind::terminate())?;
        Ok(Self { interrupt, terminate, is_terminated: false })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => self.is_terminated = true,
        }
    }
}

/// A token that the first of the [`StopSignals`] cancels.
pub fn cancel_on_signal() -> io::Result<CancellationToken> {
    let mut signals = StopSignals::catch()?;
    let token = CancellationToken::new();
    let guard = token.clone().drop_guard();
    tokio::spawn(async move {
        signals.next().await;
        drop(guard);
    });
    Ok(token)
}
