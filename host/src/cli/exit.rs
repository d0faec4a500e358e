//! Exit codes, and how an error is reported.

use std::{io, process::ExitCode};

use toolward_policy::ConfigError;
use toolward_runtime::{JoinError, Status};

use crate::terminal;

pub const USAGE: u8 = 2;
pub const DENIED: u8 = 3;
pub const PENDING: u8 = 4;

pub fn of_status(status: Status) -> ExitCode {
    match status {
        Status::Ok | Status::DryRun => ExitCode::SUCCESS,
        Status::Denied => DENIED.into(),
        Status::Pending => PENDING.into(),
        _ => ExitCode::FAILURE,
    }
}

pub fn report(error: &anyhow::Error) -> ExitCode {
    // As in `toolward audit | head`, where the reader has all that it wants.
    let reader_left =
        error.downcast_ref::<terminal::StdoutError>().is_some_and(|e| e.0.kind() == io::ErrorKind::BrokenPipe);
    if !reader_left {
        terminal::error(&format!("{error:#}"));
    }
    if let Some(JoinError::NotYours(_)) = error.downcast_ref() {
        terminal::say("  Give its user with --user.");
    }
    let is_usage = error.is::<terminal::UsageError>()
        || error.is::<ConfigError>()
        || matches!(error.downcast_ref(), Some(JoinError::BadId(_) | JoinError::NotYours(_)));
    if is_usage { USAGE.into() } else { ExitCode::FAILURE }
}
