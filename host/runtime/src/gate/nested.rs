//! Calls from one tool to another.
//!
//! An inner call that needs a yes suspends the outer one. That run is dropped, and after the answer the tool runs again
//! from its start. It is given what it was given before: the same clock, the same random numbers, and the outcomes of
//! the inner calls that had ended, none of which is made again.

use std::{collections::HashMap, sync::Arc, time::Instant};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use toolward_policy::{
    ANY_TOOL, Capabilities,
    config::Limits,
    units::{Size, Span},
};

use super::{
    Arguments, Gate, Request,
    call::{GateCall, keyed_id},
    changes::unapplied,
    refusal::Refusal,
};
use crate::{
    call::{Caller, Digest, FailureKind, Interruption, Outcome, Readings, Scope, Status, Usage},
    catalog::{Catalog, Tool},
    changes::{ChangeSet, Layer},
    sandbox::InnerCalls,
    store::{InnerCall, OuterCall},
};

/// The most tools in one chain of calls.
const MAX_DEPTH: usize = 4;
/// Of the results of one run's inner calls. Past this they are no longer kept, and the run cannot be suspended.
const MAX_KEPT_BYTES: usize = 64 << 20;

/// One run of a tool that may call others.
pub(super) struct Outer {
    gate: Gate,
    catalog: Arc<Catalog>,
    caller: Caller,
    capabilities: Arc<Capabilities>,
    pub call_id: String,
    /// The id of its first run.
    origin: String,
    /// The call that a person or a model made.
    pub outermost: OuterCall,
    pub layer: Arc<Layer>,
    /// The components that are running, outermost first.
    chain: Vec<Arc<str>>,
    cancel: CancellationToken,
    attempt: u32,
    /// Absent if this tool, or one that called it, may send more than GET and HEAD, which a second run would repeat.
    readings: Option<Arc<Mutex<Readings>>>,
    log: Mutex<InnerLog>,
}

#[derive(Default)]
struct InnerLog {
    /// Those of the earlier run come first.
    calls: Vec<InnerCall>,
    /// How many of them this run has asked for.
    made: usize,
    /// How often it has asked for each.
    repeats: HashMap<Digest, u32>,
    kept_bytes: usize,
    /// One of them has changed files without the yes that this needs.
    has_waiting_files: bool,
    /// The outcome of the inner call that has suspended the run.
    pending: Option<Outcome>,
}

/// What the next run of a suspended call needs.
pub(super) struct Suspension {
    pub pending: Outcome,
    pub readings: Readings,
    pub calls: Vec<InnerCall>,
}

/// An inner call's place in the log, and what an earlier run left there.
struct Step {
    index: usize,
    /// Names it by what it is, so that one with effects starts once even if the outer call is retried.
    key: String,
    earlier: InnerCall,
}

impl Outer {
    pub fn new(call: &GateCall<'_>, tool: &Tool, layer: Arc<Layer>) -> Arc<Self> {
        // The scope's tools are about what the model may call. A grant that names a tool goes past them.
        let mut scope = Scope::clone(&call.caller.scope);
        scope.tools.take_if(|_| !tool.capabilities.tools.iter().any(|name| name == ANY_TOOL));
        let (outer, earlier) = (call.outer.map(|(outer, _)| outer), call.continues.as_ref());
        let can_repeat = !tool.capabilities.sends_changes() && outer.is_none_or(Outer::can_wait);
        let readings = || earlier.map_or_else(Readings::new, |run| run.readings.clone());
        let this = || OuterCall { call: call.origin().to_owned(), tool: tool.name.to_string() };
        Arc::new(Self {
            gate: call.gate.clone(),
            catalog: call.catalog.clone(),
            caller: Caller { scope: Arc::new(scope), ..call.caller.clone() },
            capabilities: tool.capabilities.clone(),
            call_id: call.id.clone(),
            origin: call.origin().to_owned(),
            outermost: outer.map_or_else(this, |outer| outer.outermost.clone()),
            layer,
            chain: outer.iter().flat_map(|outer| &outer.chain).chain([&tool.source]).cloned().collect(),
            cancel: call.request.cancel.clone(),
            attempt: call.trail.attempts,
            readings: can_repeat.then(|| Arc::new(Mutex::new(readings()))),
            log: Mutex::new(InnerLog {
                calls: earlier.map(|run| run.calls.clone()).unwrap_or_default(),
                ..InnerLog::default()
            }),
        })
    }

    pub fn admits(&self, tool: &Tool) -> Result<(), Refusal> {
        if self.chain.contains(&tool.source) {
            Err(Refusal::Denied(format!("{} is part of a component that is already running in this call", tool.name)))
        } else if self.chain.len() >= MAX_DEPTH {
            Err(Refusal::Denied(format!("tools may call tools to a depth of {MAX_DEPTH}")))
        } else {
            Ok(())
        }
    }

    /// Whether this run could be repeated, as far as it has come.
    pub fn can_wait(&self) -> bool {
        self.readings.as_ref().is_some_and(|readings| readings.lock().is_whole())
            && self.log.lock().kept_bytes <= MAX_KEPT_BYTES
    }

    /// What the inner calls that are now being made have in common, which makes them one question.
    pub fn question_key(&self) -> String {
        format!("{} {}", self.origin, self.log.lock().made)
    }

    /// Present once an inner call has suspended the run.
    pub fn take_suspension(&self) -> Option<Suspension> {
        let mut log = self.log.lock();
        let pending = log.pending.take()?;
        let readings = self.readings.as_ref()?.lock().clone();
        Some(Suspension { pending, readings, calls: std::mem::take(&mut log.calls) })
    }

    pub fn has_waiting_files(&self) -> bool {
        self.log.lock().has_waiting_files
    }

    /// Whether the run ended before it had come as far as the earlier one.
    pub fn has_stopped_short(&self) -> bool {
        let log = self.log.lock();
        log.made < log.calls.len()
    }

    /// Checks all of these calls against the earlier run before any of them is made.
    fn next_steps(&self, name: &str, arguments: &[String]) -> Result<Vec<Step>, Interruption> {
        let log = &mut *self.log.lock();
        let step = |arguments: &String| {
            let (index, digest) = (log.made, Digest::of_parts(&[&name, arguments]));
            log.made += 1;
            if index == log.calls.len() {
                log.calls.push(InnerCall { digest, outcome: None, approval: None });
            }
            let earlier = log.calls.get(index).filter(|call| call.digest == digest).ok_or(Interruption::Diverged)?;
            let count = log.repeats.entry(digest).or_default();
            *count += 1;
            Ok(Step { index, key: format!("{}/{digest}/{count}", self.origin), earlier: earlier.clone() })
        };
        arguments.iter().map(step).collect()
    }

    async fn request(&self, name: &str, arguments: String, step: &Step) -> Request {
        let mut key = step.key.clone();
        // What failed in an earlier attempt of the outer call, and says that it is worth another try, gets one.
        for _ in 1..self.attempt {
            match self.gate.store().earlier_outcome(&keyed_id(&self.caller, &key)).await {
                Ok(Some(earlier)) if earlier.failure == Some(FailureKind::Retryable) => key.push('+'),
                _ => break,
            }
        }
        let request = Request::new(name, Arguments::Text(arguments));
        Request {
            key: Some(key),
            approval: step.earlier.approval.clone(),
            cancel: self.cancel.child_token(),
            ..request
        }
    }

    fn note_approval(&self, step: &Step, approval: Option<String>) {
        if let Some(call) = self.log.lock().calls.get_mut(step.index) {
            call.approval = approval.or(call.approval.take());
        }
    }

    fn keep(&self, step: &Step, outcome: &Outcome) {
        let log = &mut *self.log.lock();
        log.kept_bytes += outcome.size();
        log.has_waiting_files |= outcome.files_wait;
        let is_of_use = self.readings.is_some() && log.kept_bytes <= MAX_KEPT_BYTES;
        if let Some(call) = log.calls.get_mut(step.index).filter(|_| is_of_use) {
            // A result that is given again costs nothing.
            call.outcome = Some(Outcome { usage: Usage::default(), logs: Vec::new(), ..outcome.clone() });
        }
    }

    async fn pass_each(
        &self,
        name: &str,
        arguments: Vec<String>,
        limits: Limits,
    ) -> Result<Vec<Outcome>, Interruption> {
        let (started, mut left) = (Instant::now(), limits);
        let mut steps = self.next_steps(name, &arguments)?.into_iter().zip(arguments);
        let mut outcomes = Vec::new();
        while let Some((mut step, arguments)) = steps.next() {
            let mut outcome = match step.earlier.outcome.take() {
                Some(outcome) => outcome,
                None if left.time.is_zero() => Outcome::ended(Status::Cancelled, "the outer call has no time left"),
                None => self.gate_call(self.request(name, arguments, &step).await, left).pass().await,
            };
            if outcome.status == Status::Pending {
                self.note_approval(&step, outcome.approval.clone().filter(|_| !outcome.is_suspended));
                for (step, arguments) in steps.filter(|(step, _)| step.earlier.approval.is_none()) {
                    let call = self.gate_call(self.request(name, arguments, &step).await, left);
                    self.note_approval(&step, call.queue_ahead().await);
                }
                self.log.lock().pending = Some(outcome);
                return Err(Interruption::Suspended);
            }
            self.keep(&step, &outcome);
            if outcome.changes_files
                && let Err(error) = self.layer.join(&outcome.call_id).await
            {
                outcome = unapplied(error, &ChangeSet::default(), outcome);
            }
            // The results wait in the host's memory until the last is there, so they count as the outer call's.
            left = Limits {
                fuel: left.fuel.saturating_sub(outcome.usage.fuel),
                memory: Size(left.memory.0.saturating_sub(outcome.size() as u64)),
                time: Span(limits.time.saturating_sub(started.elapsed())),
                disk: Size(left.disk.0.saturating_sub(outcome.usage.disk)),
                requests: left.requests.saturating_sub(outcome.usage.requests),
                ..left
            };
            if left.memory.0 == 0 {
                return Err(Interruption::OutOfMemory);
            }
            outcomes.push(outcome);
        }
        Ok(outcomes)
    }

    fn gate_call(&self, request: Request, left: Limits) -> GateCall<'_> {
        GateCall::new(&self.gate, &self.catalog, &self.caller, request, Some((self, left)))
    }
}

impl InnerCalls for Outer {
    fn call_each(
        self: Arc<Self>,
        name: String,
        arguments: Vec<String>,
        left: Limits,
    ) -> BoxFuture<'static, Result<Vec<Outcome>, Interruption>> {
        Box::pin(async move { self.pass_each(&name, arguments, left).await })
    }

    fn list_tools(&self) -> String {
        let tools = self.catalog.visible(&self.caller);
        let callable = tools.filter(|tool| self.capabilities.may_call(&tool.name) && self.admits(tool).is_ok());
        let shown = |tool: &Arc<Tool>| json!({ "name": &*tool.name, "description": tool.description(), "input_schema": tool.input_schema() });
        callable.map(shown).collect::<Value>().to_string()
    }

    fn readings(&self) -> Option<Arc<Mutex<Readings>>> {
        self.readings.clone()
    }
}
