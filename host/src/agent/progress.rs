//! One task's running totals: what it has spent, which tools failed it, and whether it goes in circles.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use serde::Serialize;
use serde_json::Value;
use toolward_policy::config::Budget;
use toolward_runtime::{Digest, Status};

use super::{
    model::{Call, Reply},
    transcript::{Fault, Observation},
};

/// A tool that fails in this many steps running is withdrawn.
const FAILURES_TO_WITHDRAW: u32 = 3;
/// One more, so that a model hears of a withdrawal before it is stopped.
const REPEATS_TO_STOP: u32 = FAILURES_TO_WITHDRAW + 1;

#[derive(Clone, Debug, Serialize)]
pub struct Denial {
    pub tool: String,
    pub arguments: Value,
    pub reason: String,
}

/// How one tool's calls ended.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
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
pub struct Progress {
    pub steps: u64,
    pub calls: u64,
    pub tokens: u64,
    pub elapsed: Duration,
    /// Replies in a row with neither words nor calls.
    pub silences: u32,
    pub denied: Vec<Denial>,
    pub withdrawn: BTreeSet<String>,
    pub tally: BTreeMap<String, Tally>,
    /// The tool whose failing call the model keeps making.
    pub stuck_on: Option<String>,
    failures: HashMap<String, Streak>,
    repeats: HashMap<Digest, Streak>,
}

impl Progress {
    pub fn count_reply(&mut self, reply: &Reply) {
        self.steps += 1;
        self.tokens = self.tokens.saturating_add(reply.tokens);
        self.silences = if reply.calls.is_empty() && reply.text.trim().is_empty() { self.silences + 1 } else { 0 };
    }

    pub fn count_result(&mut self, call: &Call, result: &Observation) {
        self.count_call(&call.tool, result.status);
        if let Some((tool, status)) = &result.fallback {
            self.count_call(tool, *status);
        }
        if result.status == Status::Denied {
            let reason = result.text.strip_prefix("denied: ").unwrap_or(&result.text).to_owned();
            self.denied.push(Denial { tool: call.tool.clone(), arguments: call.arguments.clone(), reason });
        }
        match result.fault {
            Some(Fault::Withdrawn) => drop(self.withdrawn.insert(call.tool.clone())),
            Some(Fault::Failed) => drop(self.failures.insert(call.tool.clone(), self.failures_with_one_more(call))),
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
                self.repeats.remove(&likeness(call, result));
            }
        // Denials have a budget of their own.
        } else if result.status != Status::Denied || result.fault == Some(Fault::NotOffered) {
            let streak = self.repeats.entry(likeness(call, result)).or_default();
            *streak = streak.extended(self.steps);
            if streak.count >= REPEATS_TO_STOP {
                self.stuck_on = Some(call.tool.clone());
            }
        }
    }

    fn count_call(&mut self, tool: &str, status: Status) {
        self.calls += 1;
        let Tally { ok, not_ok } = self.tally.entry(tool.to_owned()).or_default();
        *(if status == Status::Ok { ok } else { not_ok }) += 1;
    }

    fn failures_with_one_more(&self, call: &Call) -> Streak {
        self.failures.get(&call.tool).copied().unwrap_or_default().extended(self.steps)
    }

    /// Whether one more failure is the tool's last.
    pub fn is_last_chance(&self, call: &Call) -> bool {
        self.failures_with_one_more(call).count >= FAILURES_TO_WITHDRAW
    }

    /// Whether the same call failed in an earlier step.
    pub fn is_repeat(&self, call: &Call, result: &Observation) -> bool {
        self.repeats.get(&likeness(call, result)).is_some_and(|streak| streak.extended(self.steps).count > 1)
    }

    /// The budget that rules out any more work, as its key and value.
    pub fn spent(&self, budget: &Budget) -> Option<(&'static str, String)> {
        if self.denied.len() as u64 >= budget.denials.max(1) {
            Some(("denials", budget.denials.to_string()))
        } else if self.tokens >= budget.tokens {
            Some(("tokens", budget.tokens.to_string()))
        } else {
            (self.elapsed >= *budget.time).then(|| ("time", format!("\"{}\"", budget.time)))
        }
    }
}

/// Equal for calls that are the same mistake.
fn likeness(call: &Call, result: &Observation) -> Digest {
    let is_unknown = result.fault == Some(Fault::NotOffered) && result.status == Status::Invalid;
    if is_unknown || call.flaw.is_some() {
        return Digest::of(&call.tool);
    }
    let mut arguments = call.arguments.clone();
    arguments.sort_all_objects();
    Digest::of_parts(&[&call.tool, &arguments.to_string()])
}
