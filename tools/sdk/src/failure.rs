//! The ways in which a call can fail.

use std::fmt::{self, Display};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why a call did not succeed, with a message for the model. `?` turns any error into `Failed`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The model should correct its arguments.
    InvalidInput(String),
    /// This call did not succeed, as when an order does not exist. Others may.
    Failed(String),
    /// A passing fault. The host may retry an idempotent tool.
    Retryable(String),
    /// No call will succeed. The tool is withdrawn for the task.
    Fatal(String),
}

impl Failure {
    pub fn invalid(message: impl Display) -> Self {
        Self::InvalidInput(message.to_string())
    }

    pub fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    pub fn retryable(message: impl Display) -> Self {
        Self::Retryable(message.to_string())
    }

    pub fn fatal(message: impl Display) -> Self {
        Self::Fatal(message.to_string())
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::InvalidInput(message) | Self::Failed(message) | Self::Retryable(message) | Self::Fatal(message)) =
            self;
        f.write_str(message)
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::failed(error)
    }
}
