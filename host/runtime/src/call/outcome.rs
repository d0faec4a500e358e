//! How a call ended.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolward_policy::{DecisionKind, Need};

use crate::call::{Content, FailureKind};

/// A result over this many bytes in all is a `limit`.
pub const MAX_RESULT_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Invalid,
    Failed,
    Limit,
    #[default]
    Denied,
    Pending,
    DryRun,
    Cancelled,
    /// It started, and nobody knows how it ended: the host died, or the server that ran it did.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Fuel,
    Memory,
    Time,
    Output,
    Disk,
}

/// The trap with which the host ends a call at one of its limits.
#[derive(Debug, thiserror::Error)]
#[error("the call exceeded its {0} limit")]
pub(crate) struct Exceeded(pub Limit);

/// The trap with which the host ends a call at one of its inner calls.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Interruption {
    #[error("it waits for a yes to a call that it made")]
    Suspended,
    #[error(
        "it was run again after an approval, and took another path than the first time, so it was stopped. What its \
         first run had done stays done"
    )]
    Diverged,
    #[error("the results of its inner calls would not fit its memory")]
    OutOfMemory,
}

impl Status {
    pub const ALL: [Self; 9] = {
        use Status::*;
        [Ok, Invalid, Failed, Limit, Denied, Pending, DryRun, Cancelled, Unknown]
    };
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a call spent, with the calls that it made to other tools.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub fuel: u64,
    pub time: Duration,
    pub disk: u64,
    pub requests: u32,
}

/// One HTTP request of a call, sent or refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HttpRecord {
    pub method: String,
    /// As the tool asked for it, without the host's credentials.
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Why it was refused, or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub call_id: String,
    pub status: Status,
    /// For the model: the result, or what went wrong and what it can do next.
    pub content: Vec<Content>,
    pub structured: Option<Value>,
    /// The start of why it did not succeed, without the status that its text begins with.
    pub reason: Option<String>,
    pub limit: Option<Limit>,
    /// The approval that the call waits for, or spent.
    pub approval: Option<String>,
    /// The question that `approval` is part of.
    pub question: Option<String>,
    /// It is `pending` for a call that it made, or for staged changes, and starts again after the answer.
    pub is_suspended: bool,
    /// Set when the tool itself reported the failure.
    pub failure: Option<FailureKind>,
    /// Present if the call came as far as a decision.
    pub decision: Option<DecisionKind>,
    pub rule: Option<String>,
    pub usage: Usage,
    pub cached: bool,
    /// Whether it ended `ok` with changes to files.
    pub changes_files: bool,
    /// Those changes are not on disk, and wait for a yes.
    pub files_wait: bool,
    /// It did not run, because a person said no to the changes that were staged before it.
    pub follows_a_no: bool,
    /// For the operator, never the model: such as the lines that would grant what was missing.
    pub hints: Vec<String>,
    /// For the operator, when the call failed: what its tool needs and lacks, with the name of the tool's source.
    pub missing_grants: Vec<(String, Need)>,
    /// For the operator, never the model: what the tool logged or printed.
    pub logs: Vec<String>,
}

impl Outcome {
    pub fn saying(status: Status, message: impl Into<String>) -> Self {
        Self { status, content: vec![Content::Text(message.into())], ..Self::default() }
    }

    /// A call that did not succeed. The model is told the status, and then `why`.
    pub fn ended(status: Status, why: impl Into<String>) -> Self {
        let why = why.into();
        let label = if status == Status::DryRun { "dry run".to_owned() } else { status.to_string() };
        let text = format!("{label}: {why}");
        Self { reason: Some(why), ..Self::saying(status, text) }
    }

    /// About how many bytes its result takes.
    pub(crate) fn size(&self) -> usize {
        let structured = self.structured.as_ref().map_or(0, |value| value.to_string().len());
        self.content.iter().map(Content::size).sum::<usize>() + structured
    }

    /// The content as plain text, or the structured result when there is no content.
    pub fn text(&self) -> String {
        match (self.content.as_slice(), &self.structured) {
            ([], Some(structured)) => structured.to_string(),
            ([only], _) => only.text(),
            (content, _) => content.iter().map(Content::text).collect::<Vec<_>>().join("\n"),
        }
    }
}
