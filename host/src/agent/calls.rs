//! Takes the calls of a reply through the gate: safe ones together, and the others in order.

use anyhow::Result;
use futures::future::try_join_all;
use tokio_util::sync::CancellationToken;
use toolward_policy::{Decision, Risk};
use toolward_runtime::{Arguments, Outcome, Request, Status};

use super::{
    model::Call,
    person,
    report::Ending,
    transcript::{Entry, Observation},
    work::{Agent, within},
};
use crate::terminal::prompt;

const MAX_AT_ONCE: u64 = 16;

/// How a call is to be made.
#[derive(PartialEq)]
enum Way {
    /// Beside other safe calls.
    Together,
    Alone,
    /// After a yes from the person at the terminal.
    Asking,
    /// It is the model's own question to that person.
    Question,
    /// Not at all. It is only recorded, with this reason.
    Intercepted(String),
}

impl Agent {
    /// Makes the next open call, or the next run of safe ones.
    pub(super) async fn make_calls(&mut self, stop: &CancellationToken) -> Result<Option<Ending>> {
        let (calls, way) = self.next_calls().await;
        let Some((first_index, first)) = calls.first() else { return Ok(None) };
        let request = || self.request(*first_index, first, stop);
        let outcomes = match way {
            Way::Together | Way::Alone => {
                let requests = calls.iter().map(|(index, call)| self.request(*index, call, stop)).collect();
                self.pass(requests, stop).await?
            }
            Way::Asking => {
                let outcome = prompt::call(&self.gate, &self.caller, request()).await;
                self.session.progress.elapsed += outcome.usage.time;

                vec![outcome]
            }
            Way::Question => vec![person::answer(&first.arguments, &self.catalog, stop).await],
            Way::Intercepted(why) => {
                let outcome = self.gate.refuse(&self.caller, request(), why.clone()).await;
                // A call that is merely malformed is no search for a way round the rules.
                vec![if first.flaw.is_some() {
                    Outcome::saying(Status::Invalid, format!("invalid: {why}"))
                } else {
                    outcome
                }]
            }
        };
        let mut approvals = Vec::new();
        for ((index, call), outcome) in calls.into_iter().zip(outcomes) {
            self.screen.call(&call, &outcome);
            match outcome.status {
                // These stay open, and a resume repeats them under the same key.
                Status::Cancelled | Status::Pending if stop.is_cancelled() => {}
                Status::Pending => approvals.push(outcome.approval.unwrap_or_default()),
                _ => {
                    let result = self.observe(index, &call, outcome, stop).await?;
                    self.session.record(Entry::Result(result)).await?;
                }
            }
        }
        Ok((!approvals.is_empty()).then_some(Ending::Pending(approvals)))
    }

    async fn next_calls(&self) -> (Vec<(usize, Call)>, Way) {
        let allowed = self.catalog.config.budget.calls.saturating_sub(self.session.progress.calls).min(MAX_AT_ONCE);
        let mut calls = Vec::new();
        for (index, call) in self.session.conversation.open_calls().take(allowed as usize) {
            match self.way(call).await {
                Way::Together => calls.push((index, call.clone())),
                way if calls.is_empty() => return (vec![(index, call.clone())], way),
                _ => break,
            }
        }
        (calls, Way::Together)
    }

    async fn way(&self, call: &Call) -> Way {
        if let Some(flaw) = &call.flaw {
            return Way::Intercepted(flaw.clone());
        }
        if self.session.progress.withdrawn.contains(&call.tool) {
            return Way::Intercepted(format!("{} was withdrawn for this task, because it failed.", call.tool));
        }
        if call.tool == person::QUESTION_TOOL && self.caller.attended {
            return Way::Question;
        }
        if call.tool == person::QUESTION_TOOL {
            return Way::Intercepted("nobody is here to answer. Go on without, or say what you need to know.".into());
        }
        if self.caller.attended && matches!(self.decision(&call.tool, call).await, Decision::Ask(_)) {
            return Way::Asking;
        }
        let is_safe = self.catalog.tools.get(call.tool.as_str()).is_some_and(|tool| tool.risk() == Risk::Safe);
        if is_safe { Way::Together } else { Way::Alone }
    }

    /// What the gate would say if `tool` were given this call's arguments.
    pub(super) async fn decision(&self, tool: &str, call: &Call) -> Decision {
        self.gate.explain(&self.caller, tool, Some(Arguments::Json(call.arguments.clone()))).await.decision
    }

    fn request(&self, index: usize, call: &Call, stop: &CancellationToken) -> Request {
        let request = Request::new(&call.tool, Arguments::Json(call.arguments.clone()));
        Request { key: Some(self.session.key(index)), cancel: stop.clone(), ..request }
    }

    /// Passes calls through the gate, all at once, on the task's clock.
    pub(super) async fn pass(&mut self, requests: Vec<Request>, stop: &CancellationToken) -> Result<Vec<Outcome>> {
        self.screen.spin(requests.first().map_or("", |request| &request.tool));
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
        let (outcomes, took) = within(self.time_left(), stop, work).await;
        self.session.progress.elapsed += took;
        self.screen.settle();
        Ok(outcomes?)
    }

    /// Gives every open call a result without starting it. The gate knows which of them had started before.
    pub(super) async fn abandon_calls(&mut self) -> Result<()> {
        let cancelled = CancellationToken::new();
        cancelled.cancel();
        let open: Vec<_> = self.session.conversation.open_calls().map(|(index, call)| (index, call.clone())).collect();
        for (index, call) in open {
            let outcome = match call.flaw {
                None if call.tool != person::QUESTION_TOOL => {
                    self.gate.call(&self.caller, self.request(index, &call, &cancelled)).await
                }
                _ => Outcome::saying(Status::Cancelled, "cancelled: the call did not start"),
            };
            let result =
                Observation { call: index, status: outcome.status, text: outcome.text(), ..Default::default() };
            self.session.record(Entry::Result(result)).await?;
        }
        Ok(())
    }
}
