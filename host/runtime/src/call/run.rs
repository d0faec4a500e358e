//! What came of running a tool, before the gate has checked it.

use super::{Failure, HttpRecord, Limit, Output, Usage};

pub enum RunEnding {
    Returned(Output),
    /// The tool's own word that the call did not succeed, which also says that it changed nothing.
    Failed(Failure),
    Crashed(String),
    Exceeded(Limit),
    Cancelled,
    /// The call was sent and no answer came, so it may or may not have taken effect.
    Unknown(String),
}

pub struct Run {
    pub ending: RunEnding,
    pub usage: Usage,
    pub requests: Vec<HttpRecord>,
    /// The end of what it printed.
    pub stdout: String,
    pub logs: Vec<String>,
    /// For the operator.
    pub hints: Vec<String>,
}

impl From<RunEnding> for Run {
    fn from(ending: RunEnding) -> Self {
        Self {
            ending,
            usage: Usage::default(),
            requests: Vec::new(),
            stdout: String::new(),
            logs: Vec::new(),
            hints: Vec::new(),
        }
    }
}
