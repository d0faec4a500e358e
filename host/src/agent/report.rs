//! How a task ended.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    budget::SpentBudget,
    session::AgentSession,
    totals::{CallCounts, DeniedCall},
    transcript::RunStatus,
};

pub enum TaskEnding {
    Answer(String),
    /// The approvals that it waits for.
    Pending(Vec<String>),
    Budget(SpentBudget),
    Failed(String),
}

#[derive(Debug, Default, Serialize)]
pub struct TaskReport {
    pub status: RunStatus,
    pub answer: Option<String>,
    /// `None` if the run failed before it had one.
    pub session: Option<String>,
    pub approvals: Vec<String>,
    pub denied: Vec<DeniedCall>,
    /// Why it is not done.
    pub reason: Option<String>,
    pub steps: u64,
    pub tokens: u64,
    pub cached_tokens: u64,
    pub calls: BTreeMap<String, CallCounts>,
    /// The tools of the calls that the model asked for last, and that have no result.
    pub not_run: Vec<String>,
    pub withdrawn: Vec<String>,
    pub scripted: bool,
    /// How many paths have changes that still wait in the session.
    pub staged: usize,
    /// How many were changed by a yes to staged changes.
    pub applied: usize,
    /// Which staged changes a person said no to.
    pub not_applied: Option<String>,
    #[serde(skip)]
    pub spent_budget: Option<SpentBudget>,
}

impl TaskReport {
    pub fn new(ending: TaskEnding, session: &AgentSession) -> Self {
        let totals = &session.totals;
        let report = Self {
            session: Some(session.id.clone()),
            denied: totals.denied.clone(),
            steps: totals.steps,
            tokens: totals.tokens,
            cached_tokens: totals.cached_tokens,
            calls: totals.counts_by_tool.clone(),
            not_run: session.conversation.open_calls().map(|(_, call)| call.tool.clone()).collect(),
            withdrawn: totals.withdrawn.iter().cloned().collect(),
            scripted: session.settings.is_scripted(),
            applied: totals.applied,
            not_applied: totals.not_applied.clone(),
            ..Self::default()
        };
        match ending {
            TaskEnding::Answer(text) => Self { status: RunStatus::Done, answer: Some(text), ..report },
            TaskEnding::Pending(approvals) => {
                let reason = Some(format!("waiting for a yes to {}", approvals.join(" and ")));
                Self { status: RunStatus::Pending, reason, approvals, ..report }
            }
            TaskEnding::Budget(spent) => {
                let reason = Some(format!("the task has used up its budget of `{}`", spent.limit));
                Self { status: RunStatus::Budget, reason, spent_budget: Some(spent), ..report }
            }
            TaskEnding::Failed(why) => Self { status: RunStatus::Failed, reason: Some(why), ..report },
        }
    }
}
