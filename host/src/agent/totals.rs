//! One task's running totals: what it has spent, which tools failed it, and whether it goes in circles.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use serde::Serialize;
use serde_json::Value;
use toolward_runtime::{Digest, Status};

use super::{
    budget::{BudgetKind, BudgetLimit, milliseconds},
    model::{ModelCall, ModelReply},
    transcript::{CallResult, ToolFault},
};

/// A tool that fails for one cause in this many steps running is withdrawn.
const FAILURES_TO_WITHDRAW: u32 = 3;
/// One more, so that a model hears of a withdrawal before it is stopped.
const REPEATS_TO_STOP: u32 = FAILURES_TO_WITHDRAW + 1;

#[derive(Clone, Debug, Serialize)]
pub struct DeniedCall {
    pub tool: String,
    pub arguments: Value,
    pub reason: String,
}

/// How one tool's calls ended.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct CallCounts {
    pub ok: u64,
    pub not_ok: u64,
}

/// Counts steps, not calls: a model that makes several calls at once has not seen any of them fail.
#[derive(Clone, Copy, Default)]
struct Streak {
    count: u32,
    step: u64,
}

impl Streak {
    fn extended(self, step: u64) -> Self {
        Self { count: self.count + u32::from(self.step != step), step }
    }
}

#[derive(Default)]
pub struct TaskTotals {
    pub steps: u64,
    pub calls: u64,
    /// With cached ones at their cost.
    pub tokens: u64,
    pub cached_tokens: u64,
    /// The limits that the person has let this task go on to.
    pub raised_budgets: Vec<BudgetLimit>,
    pub elapsed: Duration,
    /// Replies in a row with neither words nor calls.
    pub empty_replies: u32,
    pub denied: Vec<DeniedCall>,
    /// How many paths a yes to staged changes has changed.
    pub applied: usize,
    /// Which staged changes the latest answer has refused.
    pub not_applied: Option<String>,
    /// What counts against the budget. A person's no to several calls at once is one.
    denials: u64,
    last_denied_question: Option<String>,
    pub withdrawn: BTreeSet<String>,
    pub counts_by_tool: BTreeMap<String, CallCounts>,
    /// The tool whose failing call the model keeps making.
    pub repeating_tool: Option<String>,
    /// For each tool, the cause of its latest failure, and the steps in a row that had it.
    failures: HashMap<String, (Option<String>, Streak)>,
    repeats: HashMap<Digest, Streak>,
}

impl TaskTotals {
    pub fn count_reply(&mut self, reply: &ModelReply) {
        self.steps += 1;
        self.tokens = self.tokens.saturating_add(reply.tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(reply.cached_tokens);
        self.empty_replies =
            if reply.calls.is_empty() && reply.text.trim().is_empty() { self.empty_replies + 1 } else { 0 };
    }

    pub fn count_result(&mut self, call: &ModelCall, result: &CallResult) {
        self.count_call(&call.tool, result.status);
        if let Some((tool, status)) = &result.fallback {
            self.count_call(tool, *status);
        }
        if result.status == Status::Denied {
            if result.question.is_none() || self.last_denied_question != result.question {
                self.denials += 1;
            }
            self.last_denied_question = result.question.clone().or(self.last_denied_question.take());
            let reason = result.denial.as_ref().unwrap_or(&result.text).clone();
            self.denied.push(DeniedCall { tool: call.tool.clone(), arguments: call.arguments.clone(), reason });
        }
        match result.fault {
            Some(ToolFault::Withdrawn) => drop(self.withdrawn.insert(call.tool.clone())),
            Some(ToolFault::Failed) => {
                let streak = self.failures_with_one_more(call, &result.cause);
                self.failures.insert(call.tool.clone(), (result.cause.clone(), streak));
            }
            None if result.status == Status::Ok => drop(self.failures.remove(&call.tool)),
            _ => {}
        }
        if result.changed {
            // Running a test again after an edit is not going in circles.
            self.failures.clear();
            self.repeats.clear();
        }
        if result.is_success() {
            if !self.repeats.is_empty() {
                self.repeats.remove(&mistake_digest(call, result));
            }
        // Denials have a budget of their own.
        } else if result.status != Status::Denied || result.fault == Some(ToolFault::NotOffered) {
            let streak = self.repeats.entry(mistake_digest(call, result)).or_default();
            *streak = streak.extended(self.steps);
            if streak.count >= REPEATS_TO_STOP {
                self.repeating_tool = Some(call.tool.clone());
            }
        }
    }

    fn count_call(&mut self, tool: &str, status: Status) {
        self.calls += 1;
        let CallCounts { ok, not_ok } = self.counts_by_tool.entry(tool.to_owned()).or_default();
        *(if status == Status::Ok { ok } else { not_ok }) += 1;
    }

    fn failures_with_one_more(&self, call: &ModelCall, cause: &Option<String>) -> Streak {
        let before = self.failures.get(&call.tool).filter(|(earlier, _)| earlier == cause);
        before.map(|(_, streak)| *streak).unwrap_or_default().extended(self.steps)
    }

    /// Whether one more failure is the tool's last.
    pub fn is_last_chance(&self, call: &ModelCall, cause: &Option<String>) -> bool {
        self.failures_with_one_more(call, cause).count >= FAILURES_TO_WITHDRAW
    }

    /// Whether the same call failed in an earlier step.
    pub fn is_repeat(&self, call: &ModelCall, result: &CallResult) -> bool {
        self.repeats.get(&mistake_digest(call, result)).is_some_and(|streak| streak.extended(self.steps).count > 1)
    }

    pub fn used(&self, kind: BudgetKind) -> u64 {
        match kind {
            BudgetKind::Steps => self.steps,
            BudgetKind::Calls => self.calls,
            BudgetKind::Denials => self.denials,
            BudgetKind::Tokens => self.tokens,
            BudgetKind::Time => milliseconds(self.elapsed),
        }
    }
}

/// Equal for calls that are the same mistake.
fn mistake_digest(call: &ModelCall, result: &CallResult) -> Digest {
    let is_unknown = result.fault == Some(ToolFault::NotOffered) && result.status == Status::Invalid;
    if is_unknown || call.flaw.is_some() {
        return Digest::of(&call.tool);
    }
    call.digest()
}
