//! Approval, caps and the recorded intent: the last step before a call runs.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use toolward_policy::{Ask, config::StateScope};

use super::{
    call::{GateCall, Prepared},
    refusal::Refusal,
    webhook,
};
use crate::{
    call::Via,
    catalog::Tool,
    store::{Admission, Admitted, Cap, Effect, Intent, audit::AuditStatus},
};

/// How long a call waits for its state, on top of the time that the call which holds it may take.
const TURN_GRACE: Duration = Duration::from_secs(30);

impl GateCall<'_> {
    pub async fn admit(&mut self, prepared: &Prepared<'_>, ask: Option<Ask>, caps: Vec<Cap>) -> Result<(), Refusal> {
        if self.request.cancel.is_cancelled() {
            return Err(Refusal::Cancelled);
        }
        let (store, tool) = (self.gate.store(), prepared.tool);
        let needs_consent = ask.is_some() || self.request.approval.is_some();
        // The gate's one shortcut: a call with no effects, no way out of its sandbox, no cap to charge and no approval
        // to spend gets no `started` record. That is safe because the only trace that it can leave is its result, and
        // `record` returns no result before it has been recorded. Any capability that lets a tool be observed while it
        // runs would break this, and must count in `has_effects` or `reaches_outside`.
        if !(tool.has_effects()
            || tool.reaches_outside()
            || needs_consent
            || self.continues.is_some()
            || !caps.is_empty()
            || store.is_failing())
        {
            return Ok(());
        }
        let intent = self.intent(prepared);
        let asking = needs_consent.then(|| self.asking(prepared, ask));
        let admission = Arc::new(Admission { entry: self.audit_entry(AuditStatus::Started), caps, asking, intent });
        let wait = if self.outer.is_some() { *self.limits(tool).time } else { *tool.limits.time + TURN_GRACE };
        let admitted = self.wait_for_turn(&admission, Instant::now() + wait).await?;
        self.follow_admission(admitted).await?;
        self.completion.was_admitted = true;
        Ok(())
    }

    /// `Ok` if the call may go on.
    pub async fn follow_admission(&mut self, admitted: Admitted) -> Result<(), Refusal> {
        match admitted {
            Admitted::Started { approval, approvers, spent } => {
                if approval.is_some() {
                    self.trail.approval = approval;
                    self.trail.approvers = approvers;
                }
                self.files.approved = spent.filter(|approval| approval.files.is_some());
                Ok(())
            }
            Admitted::Waiting { approval, starts_question } => {
                if starts_question && !(self.caller.attended && approval.ask.quorums.is_empty()) {
                    webhook::announce(self.gate, &self.catalog.config, &approval);
                }
                self.note_approval(&approval);
                self.note_held_by(&approval);
                Err(Refusal::Pending(approval))
            }
            Admitted::Denied(approval) => {
                self.note_approval(&approval);
                self.discard_held(&approval).await;
                Err(Refusal::Denied(approval.denial.unwrap_or_default()))
            }
            Admitted::Refused(why) => Err(Refusal::Denied(why)),
            Admitted::Repeated(outcome) => Err(Refusal::Repeated(outcome)),
            Admitted::Busy => {
                Err(Refusal::Denied("other calls kept the tool's state busy; try again later".to_owned()))
            }
        }
    }

    /// Only the waits between transactions can be cut short, never a transaction.
    async fn wait_for_turn(&mut self, admission: &Arc<Admission>, deadline: Instant) -> Result<Admitted, Refusal> {
        let (store, cancel) = (self.gate.store(), self.request.cancel.clone());
        if let Some(bucket) = &admission.intent.bucket {
            let turn = tokio::time::timeout_at(deadline.into(), store.take_turn(bucket));
            let Ok(turn) = cancel.run_until_cancelled(turn).await.ok_or(Refusal::Cancelled)? else {
                return Ok(Admitted::Busy);
            };
            self.turn = Some(turn);
        }
        loop {
            match store.admit(admission.clone()).await? {
                Admitted::Busy if Instant::now() < deadline => {}
                admitted => return Ok(admitted),
            }
            let pause = async {
                tokio::time::sleep(Duration::from_millis(rand::random_range(2..30))).await;
                // The call that holds the state may be a dead host's.
                store.recover().await
            };
            cancel.run_until_cancelled(pause).await.ok_or(Refusal::Cancelled)??;
        }
    }

    /// The name of the state that this call uses, if it may use any.
    pub fn bucket(&self, tool: &Tool) -> Option<String> {
        tool.capabilities.state.map(|state| match state.scope {
            StateScope::Shared => format!("{}/", tool.source),
            StateScope::PerUser => format!("{}/{}", tool.source, self.caller.user),
        })
    }

    fn intent(&self, Prepared { tool, recorded, .. }: &Prepared<'_>) -> Intent {
        let effect = Effect {
            call: self.id.clone(),
            parent: self.outer.map(|(outer, _)| outer.call_id.clone()),
            user: self.caller.user.clone(),
            groups: self.caller.groups.clone(),
            tool: tool.name.to_string(),
            arguments: recorded.scrubbed.clone(),
            sealed_arguments: recorded.sealed.clone(),
            compensates: self.caller.via == Via::Undo,
            is_undone_with_files: tool.is_undone_with_files(),
        };
        Intent {
            continues: self.continues.as_ref().map(|run| run.origin.clone()),
            effect: tool.has_effects().then_some(effect),
            bucket: self.bucket(tool).filter(|_| tool.capabilities.writes_state()),
        }
    }
}
