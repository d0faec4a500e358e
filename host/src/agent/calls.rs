//! Takes the calls of a reply through the gate: safe ones together, and the others in order.

use anyhow::Result;
use futures::future::try_join_all;
use tokio_util::sync::CancellationToken;
use toolward_policy::Decision;
use toolward_runtime::{Arguments, Outcome, RESERVED_NAMES, Request, Status, store::Approval};

use super::{
    budget::BudgetKind,
    frontend::AgentEvent,
    model::ModelCall,
    question::QUESTION_TOOL,
    report::TaskEnding,
    transcript::{CallResult, TranscriptEntry},
    work::{Agent, with_time_limit},
};
use crate::search::FIND_TOOLS;

const MAX_AT_ONCE: u64 = 16;

/// How a call is to be made.
#[derive(PartialEq)]
enum CallMode {
    /// Beside other safe calls.
    Together,
    Alone,
    /// It is the model's own question to that person.
    Question,
    /// It is a search of the tools.
    Search,
    /// Not at all. It is only recorded, with this reason.
    Intercepted(String),
}

impl Agent {
    /// Makes the next open call, or the next run of safe ones.
    pub(super) async fn make_calls(&mut self, stop: &CancellationToken) -> Result<Option<TaskEnding>> {
        let (calls, mode) = self.next_calls();
        let Some((first_index, first)) = calls.first() else { return Ok(None) };
        let request = || self.request(*first_index, first, stop);
        let outcomes = match mode {
            CallMode::Together | CallMode::Alone => {
                let requests = calls.iter().map(|(index, call)| self.request(*index, call, stop)).collect();
                self.pass(requests, stop).await?
            }
            CallMode::Question => vec![self.ask_user(&first.arguments, stop).await],
            CallMode::Search => vec![self.finder.find(&self.catalog, |tool| self.is_offered(tool), &first.arguments)],
            CallMode::Intercepted(why) => {
                let outcome = self.gate.refuse(&self.caller, request(), why.clone()).await;
                // A call that is merely malformed is no search for a way round the rules.
                vec![if first.flaw.is_some() { Outcome::ended(Status::Invalid, why) } else { outcome }]
            }
        };
        let mut approvals = Vec::new();
        for ((index, call), mut outcome) in calls.into_iter().zip(outcomes) {
            if outcome.status == Status::Pending && !stop.is_cancelled() {
                outcome = self.ask_about(index, &call, outcome, stop).await;
            }
            self.frontend.report(AgentEvent::CallEnded { call: &call, outcome: &outcome });
            match outcome.status {
                // These stay open, and a resume repeats them under the same key.
                Status::Cancelled | Status::Pending if stop.is_cancelled() => {}
                Status::Pending => approvals = self.waiting_with(&outcome, approvals).await?,
                _ => {
                    if outcome.follows_a_no {
                        self.session
                            .record(TranscriptEntry::Settled { applied: 0, not_applied: outcome.reason.clone() })
                            .await?;
                    }
                    let result = self.result_of(index, &call, outcome, stop).await?;
                    self.session.record(TranscriptEntry::Result(result)).await?;
                }
            }
        }
        Ok((!approvals.is_empty()).then_some(TaskEnding::Pending(approvals)))
    }

    /// Makes one question of a pending call and the later ones of its reply, and puts it if a person is there.
    async fn ask_about(
        &mut self,
        index: usize,
        call: &ModelCall,
        pending: Outcome,
        stop: &CancellationToken,
    ) -> Outcome {
        let open = self.session.conversation.open_calls().take(self.budget_left(BudgetKind::Calls) as usize);
        let later = open.filter(|(later, call)| *later > index && self.interception(call).is_none());
        let later: Vec<_> = later.map(|(index, call)| self.request(index, &call, stop)).collect();
        let (request, asker) = (self.request(index, call, stop), Some(self.frontend.asker()));
        let outcome = self.gate.ask_and_pass_again(&self.caller, request, pending, &later, asker).await;
        self.session.totals.elapsed += outcome.usage.time;
        outcome
    }

    /// Adds the approvals that wait in the same question as this outcome's.
    async fn waiting_with(&self, pending: &Outcome, mut ids: Vec<String>) -> Result<Vec<String>> {
        let approvals = self.gate.store().approvals_of(pending.question.as_deref().unwrap_or_default()).await?;
        let waiting = approvals.into_iter().filter(Approval::is_waiting).map(|approval| approval.id);
        for id in pending.approval.clone().into_iter().chain(waiting) {
            ids.extend((!ids.contains(&id)).then_some(id));
        }
        Ok(ids)
    }

    fn next_calls(&self) -> (Vec<(usize, ModelCall)>, CallMode) {
        let allowed = self.budget_left(BudgetKind::Calls).min(MAX_AT_ONCE);
        let mut calls = Vec::new();
        for (index, call) in self.session.conversation.open_calls().take(allowed as usize) {
            match self.call_mode(&call) {
                CallMode::Together => calls.push((index, call.into_owned())),
                mode if calls.is_empty() => return (vec![(index, call.into_owned())], mode),
                _ => break,
            }
        }
        (calls, CallMode::Together)
    }

    fn call_mode(&self, call: &ModelCall) -> CallMode {
        self.interception(call).unwrap_or_else(|| {
            let is_safe = self.catalog.tools.get(call.tool.as_str()).is_some_and(|tool| !tool.has_effects());
            if is_safe { CallMode::Together } else { CallMode::Alone }
        })
    }

    /// How a call is made that does not go to a tool, if this is one.
    fn interception(&self, call: &ModelCall) -> Option<CallMode> {
        if let Some(flaw) = &call.flaw {
            return Some(CallMode::Intercepted(flaw.clone()));
        }
        if self.session.totals.withdrawn.contains(&call.tool) {
            return Some(CallMode::Intercepted(format!(
                "{} was withdrawn for this task, because it failed.",
                call.tool
            )));
        }
        if call.tool == FIND_TOOLS {
            return Some(CallMode::Search);
        }
        if call.tool == QUESTION_TOOL && self.caller.attended {
            return Some(CallMode::Question);
        }
        if call.tool == QUESTION_TOOL {
            return Some(CallMode::Intercepted(
                "nobody is here to answer. Go on without, or say what you need to know.".into(),
            ));
        }
        None
    }

    /// What the gate would say if `tool` were given this call's arguments.
    pub(super) async fn decision(&self, tool: &str, call: &ModelCall) -> Decision {
        self.gate.explain(&self.caller, tool, Some(Arguments::Json(call.arguments.clone()))).await.decision
    }

    fn request(&self, index: usize, call: &ModelCall, stop: &CancellationToken) -> Request {
        let request = Request::new(&call.tool, Arguments::Json(call.arguments.clone()));
        Request { key: Some(self.session.key(index)), cancel: stop.clone(), ..request }
    }

    /// Passes calls through the gate, all at once, on the task's clock.
    pub(super) async fn pass(&mut self, requests: Vec<Request>, stop: &CancellationToken) -> Result<Vec<Outcome>> {
        self.frontend.report(AgentEvent::WaitingForTool(requests.first().map_or("", |request| &request.tool)));
        let work = async {
            match <[Request; 1]>::try_from(requests) {
                Ok([only]) => Ok(vec![self.gate.call(&self.caller, only).await]),
                // Each is a task of its own, so that they can use more than one core.
                Err(several) => {
                    let spawn = |request| {
                        let (gate, caller) = (self.gate.clone(), self.caller.clone());
                        tokio::spawn(async move { gate.call(&caller, request).await })
                    };
                    try_join_all(several.into_iter().map(spawn)).await
                }
            }
        };
        let (outcomes, took) = with_time_limit(self.time_left(), stop, work).await;
        self.session.totals.elapsed += took;
        self.frontend.report(AgentEvent::WaitEnded);
        Ok(outcomes?)
    }

    /// Gives every open call a result without starting it. The gate knows which of them had started before.
    pub(super) async fn abandon_calls(&mut self) -> Result<()> {
        let cancelled = CancellationToken::new();
        cancelled.cancel();
        let open: Vec<_> =
            self.session.conversation.open_calls().map(|(index, call)| (index, call.into_owned())).collect();
        for (index, call) in open {
            let outcome = match call.flaw {
                None if !RESERVED_NAMES.contains(&call.tool.as_str()) => {
                    self.gate.call(&self.caller, self.request(index, &call, &cancelled)).await
                }
                _ => Outcome::ended(Status::Cancelled, "the call did not start"),
            };
            let result = CallResult { call: index, status: outcome.status, text: outcome.text(), ..Default::default() };
            self.session.record(TranscriptEntry::Result(result)).await?;
        }
        Ok(())
    }
}
