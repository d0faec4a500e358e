//! Why a server's tools are not to be had.

use std::{error::Error, time::Duration};

use rmcp::transport::auth::AuthError;
use toolward_policy::config::Server;
use toolward_runtime::Secrets;

use crate::programs::StartError;

pub const CONFINED_ADVICE: &str = "It runs confined. If it lacks something, grant that with `files`, `http`, `env` or \
    `state`, or add `sandbox = false` to run it with all your rights.";

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error(transparent)]
    NotStarted(#[from] StartError),
    #[error("it is still starting")]
    Starting,
    #[error("it did not answer within {0:?}")]
    Silent(Duration),
    #[error("it stopped before it answered")]
    StoppedEarly,
    #[error("it has stopped")]
    Stopped,
    #[error(
        "it did not accept the request's credentials; run `toolward login {0}`, or give a valid token in its `headers`"
    )]
    Unauthorized(String),
    #[error("its login cannot be used: {0}")]
    Login(#[from] AuthError),
    #[error("its header {0:?} cannot be sent")]
    BadHeader(String),
    #[error("it did not connect: {0}")]
    NotConnected(String),
    #[error("it did not list its tools: {0}")]
    NotListed(String),
}

/// The innermost cause, which is the one that says something.
pub fn root_cause(error: &dyn Error) -> String {
    std::iter::successors(Some(error), |cause| (*cause).source()).last().unwrap_or(error).to_string()
}

/// A variable in `command` or `url` may be a key, so no message about the server shows its value.
pub fn without_variables(server: &Server, mut words: String) -> String {
    Secrets::new(&server.variable_values).scrub_in_place(&mut words);
    // The scrubber leaves short values, which in a result would be ordinary text.
    for value in server.variable_values.iter().filter(|value| value.expose().len() > 2) {
        words = words.replace(value.expose(), "[secret]");
    }
    words
}

pub struct Unavailable {
    pub error: ServerError,
    /// The end of what a program wrote to stderr, which usually names the cause.
    pub last_output: String,
    /// What the gateway refused it.
    pub hints: Vec<String>,
}

impl From<ServerError> for Unavailable {
    fn from(error: ServerError) -> Self {
        Self { error, last_output: String::new(), hints: Vec::new() }
    }
}

impl Unavailable {
    /// For the operator.
    pub fn words_for(&self, server: &Server) -> String {
        let mut words = self.error.to_string();
        if !self.last_output.is_empty() {
            words.push_str(&format!(". Its last output:\n{}", self.last_output));
        }
        self.hints.iter().for_each(|hint| words.push_str(&format!("\n{hint}")));
        let mut words = without_variables(server, words);
        let has_failed_inside = matches!(
            self.error,
            ServerError::StoppedEarly | ServerError::Stopped | ServerError::Silent(_) | ServerError::NotListed(_)
        );
        if has_failed_inside && server.program.as_ref().is_some_and(|program| program.is_confined) {
            words.push_str(&format!("\n{CONFINED_ADVICE}"));
        }
        words
    }
}
