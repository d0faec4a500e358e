//! What a session keeps. Its whole state is rebuilt from these entries, which are only ever added to.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolward_runtime::{Status, store::UnsuccessfulCalls};

use super::{budget::BudgetLimit, model::ModelReply, settings::SessionSettings};

#[derive(Serialize, Deserialize)]
pub struct TranscriptLine {
    /// The time that the task has taken so far, without waits for a person.
    pub elapsed: Duration,
    pub entry: TranscriptEntry,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TranscriptEntry {
    /// Written each time that a process takes the session up.
    Settings(SessionSettings),
    /// The person's words, which begin a task and its budgets.
    Task {
        text: String,
    },
    /// More words for the same task, from the person or the loop.
    Note {
        text: String,
    },
    /// A person has answered about the staged changes.
    Settled {
        applied: usize,
        not_applied: Option<String>,
    },
    Reply(ModelReply),
    Result(CallResult),
    /// The person lets the task go on, up to this limit.
    BudgetRaised(BudgetLimit),
    End {
        status: RunStatus,
        reason: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Done,
    Pending,
    Budget,
    #[default]
    Failed,
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What became of one call of the last reply.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallResult {
    /// The call's position in the reply.
    pub call: usize,
    pub status: Status,
    /// What the model is shown.
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<ResultImage>,
    /// Why the call was denied, without the rest of what the model is shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denial: Option<String>,
    /// Equal for two failures of a tool that have the same cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<ToolFault>,
    /// The question in which a person was asked about it, or would have been.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// The call succeeded and may have changed something, so what failed before may work now.
    pub changed: bool,
    /// The tool that was called in its place, and how that ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<(String, Status)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResultImage {
    pub mime_type: String,
    pub base64: String,
}

/// What a failure says about the tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolFault {
    /// The tool failed, through no mistake in the call.
    Failed,
    /// The tool failed, and is withdrawn for the task.
    Withdrawn,
    /// The model named a tool that does not exist, or that has been withdrawn.
    NotOffered,
}

impl CallResult {
    pub fn count_in(&self, counts: &mut UnsuccessfulCalls) {
        if self.status == Status::Denied {
            counts.denials += 1;
        } else if !self.is_success() {
            counts.failures += 1;
        }
    }

    pub fn is_success(&self) -> bool {
        let last = self.fallback.as_ref().map_or(self.status, |(_, status)| *status);
        matches!(last, Status::Ok | Status::DryRun)
    }
}
