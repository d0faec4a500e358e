//! Suspends a call whose inner call needs a yes, and takes it up again. `nested.rs` says how the second run goes.

use jiff::Timestamp;
use toolward_policy::Ask;

use super::{
    call::{GateCall, Prepared},
    nested::{Outer, Suspension},
    refusal::Refusal,
};
use crate::{
    call::{Interruption, Outcome, Status},
    catalog::Tool,
    store::{Approval, SuspendedRun},
};

impl GateCall<'_> {
    /// The id of this call's first run.
    pub fn origin(&self) -> &str {
        self.continues.as_ref().map_or(&self.id, |run| &run.origin)
    }

    /// Finds the suspended run that this call repeats, if there is one. `ask` is what the policy now asks.
    pub async fn find_suspended_run(&mut self, prepared: &Prepared<'_>, ask: Option<&Ask>) -> Result<(), Refusal> {
        if prepared.tool.capabilities.tools.is_empty() {
            return Ok(());
        }
        let (store, fingerprint) = (self.gate.store(), self.fingerprint(prepared));
        self.quorums = ask.map(|ask| ask.quorums.clone()).unwrap_or_default();
        // A call with a key is the same call each time, and takes up no other's run.
        let has_own_key = self.request.key.is_some() && self.outer.is_none();
        let origin = match &self.request.continues {
            Some(origin) => Some(origin.clone()),
            None if has_own_key => Some(self.id.clone()),
            None => store.suspended_like(fingerprint).await?,
        };
        let run = match origin {
            Some(origin) => store.suspended_run(&origin).await?,
            None => None,
        };
        let Some(run) = run else {
            let gone = || Refusal::Denied("the call that waited for this approval has already gone on".to_owned());
            return self.request.continues.as_ref().map_or(Ok(()), |_| Err(gone()));
        };
        // Starting afresh would make the inner calls that had ended a second time.
        if run.fingerprint != fingerprint || run.quorums != self.quorums {
            let why = "this call waited for a yes, and its tool, grants or rules have changed since; it cannot go on";
            return Err(Refusal::Denied(why.to_owned()));
        }
        let first_open = run.calls.iter().find(|call| call.outcome.is_none()).and_then(|call| call.approval.as_ref());
        if let Some(id) = first_open
            && let Some(approval) = store.approval(id).await?.filter(Approval::is_waiting)
        {
            self.note_approval(&approval);
            self.trail.is_suspended = true;
            return Err(Refusal::Pending(approval.into()));
        }
        self.trail.approval.clone_from(&run.approval);
        self.trail.approvers.clone_from(&run.approvers);
        self.continues = Some(run);
        Ok(())
    }

    /// The outcome of a run that could make inner calls, given what `outcome` the tool came to.
    pub fn after_inner_calls(&mut self, tool: &Tool, outer: &Outer, outcome: Outcome) -> Outcome {
        let usage = outcome.usage;
        let Some(Suspension { pending, readings, calls }) = outer.take_suspension() else {
            return match outcome.status == Status::Ok && outer.has_stopped_short() {
                true => Outcome { usage, ..Outcome::ended(Status::Failed, Interruption::Diverged.to_string()) },
                false => outcome,
            };
        };
        let (Some(recorded), Some(fingerprint)) = (self.trail.arguments.clone(), self.fingerprint.get()) else {
            return outcome;
        };
        let now = Timestamp::now();
        self.completion.suspended = Some(SuspendedRun {
            origin: self.origin().to_owned(),
            fingerprint: *fingerprint,
            // Twice an approval's life, so that the run is still there to be told that its approval has expired.
            expires: now.checked_add(*self.catalog.config.approvals.expires * 2).unwrap_or(now),
            tool: tool.name.to_string(),
            arguments: recorded.scrubbed,
            sealed_arguments: recorded.sealed,
            approval: std::mem::replace(&mut self.trail.approval, pending.approval.clone()),
            approvers: std::mem::take(&mut self.trail.approvers),
            quorums: self.quorums.clone(),
            readings,
            calls,
        });
        self.trail.question.clone_from(&pending.question);
        self.trail.is_suspended = true;
        Outcome { usage, ..pending }
    }
}
