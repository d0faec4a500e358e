//! Mistakes that the person can mend.

use std::fmt::Display;

/// A mistake in the command line or the configuration.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(String);

/// An error that makes the command exit with 2.
pub fn usage(message: impl Display) -> anyhow::Error {
    UsageError(message.to_string()).into()
}
