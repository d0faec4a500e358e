//! Approval, caps and the recorded intent: the last step before a call runs.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use serde_json::Value;
use toolward_policy::{Ask, UserId, config::StateScope};

use super::{call::GateCall, refusal::Refusal, webhook};
use crate::{
    call::{Digest, Via, random_id},
    catalog::Tool,
    store::{Admission, Admitted, Approval, ApprovalState, Asking, Cap, Effect, Intent},
};

/// Added to a call's own time before its host is taken for dead.
const GRACE: Duration = Duration::from_secs(30);

impl GateCall<'_> {
    pub async fn admit(
        &mut self,
        tool: &Tool,
        arguments: Value,
        ask: Option<Ask>,
        caps: Vec<Cap>,
    ) -> Result<(), Refusal> {
        if self.request.cancel.is_cancelled() {
            return Err(Refusal::Cancelled);
        }
        let store = self.gate.store();
        let needs_consent = ask.is_some() || self.request.approval.is_some();
        let reaches_out = tool.component.is_none() || !tool.capabilities.http.is_empty();
        // Nobody can tell that any other call ran until its result is returned, and that waits for its record.
        if !(tool.has_effects() || reaches_out || needs_consent || !caps.is_empty() || store.is_failing()) {
            return Ok(());
        }
        let asking = needs_consent.then(|| self.asking(tool, arguments, ask)).transpose()?;
        let admission = Arc::new(Admission { entry: self.entry.clone(), caps, asking, intent: self.intent(tool)? });
        let patience = if self.outer.is_some() { *self.limits(tool).time } else { *tool.limits.time + GRACE };
        match self.wait_for_turn(&admission, Instant::now() + patience).await? {
            Admitted::Started { approval, approvers } => {
                (self.entry.approval, self.entry.approvers) =
                    (approval, approvers.iter().map(UserId::to_string).collect());
                self.completion.was_admitted = true;
                Ok(())
            }
            Admitted::Waiting { approval, is_new } => {
                if is_new && !(self.caller.attended && approval.ask.quorums.is_empty()) {
                    webhook::announce(self.gate, &self.catalog.config, &approval);
                }
                self.entry.approval = Some(approval.id.clone());
                Err(Refusal::Pending(approval))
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
            let pause = tokio::time::sleep(Duration::from_millis(rand::random_range(2..30)));
            cancel.run_until_cancelled(pause).await.ok_or(Refusal::Cancelled)?;
        }
    }

    /// The name of the state that this call uses, if it may use any.
    pub fn bucket(&self, tool: &Tool) -> Option<String> {
        tool.capabilities.state.map(|state| match state.scope {
            StateScope::Shared => format!("{}/", tool.source),
            StateScope::PerUser => format!("{}/{}", tool.source, self.caller.user),
        })
    }

    fn intent(&self, tool: &Tool) -> Result<Intent, Refusal> {
        let effect = Effect {
            call: self.entry.call.clone(),
            parent: self.entry.parent.clone(),
            user: self.caller.user.clone(),
            groups: self.caller.groups.clone(),
            tool: tool.name.to_string(),
            arguments: self.entry.arguments.clone().ok_or_else(super::arguments::too_large)?,
            compensates: self.caller.via == Via::Undo,
        };
        Ok(Intent {
            effect: tool.has_effects().then_some(effect),
            bucket: self.bucket(tool).filter(|_| tool.capabilities.state.is_some_and(|state| state.write)),
            lasts: (*tool.limits.time + GRACE).saturating_mul(self.retries(tool) + 1),
        })
    }

    fn asking(&self, tool: &Tool, mut arguments: Value, ask: Option<Ask>) -> Result<Asking, Refusal> {
        let (config, user) = (&self.catalog.config, &self.caller.user);
        let identity = tool.identity(config);
        // The order of keys is no part of a call.
        arguments.sort_all_objects();
        let nothing = || Ask { rule: None, reason: String::new(), quorums: Vec::new(), taint_only: false };
        let created = Timestamp::now();
        let draft = Approval {
            id: random_id("a-", 12),
            user: user.clone(),
            tool: tool.name.to_string(),
            arguments: self.entry.arguments.clone().ok_or_else(super::arguments::too_large)?,
            risk: tool.risk(),
            session: self.entry.session.clone(),
            ask: ask.clone().unwrap_or_else(nothing),
            state: ApprovalState::Pending,
            approved_by: Vec::new(),
            denial: None,
            created,
            expires: created.checked_add(*config.approvals.expires).unwrap_or(created),
            fingerprint: Digest::of_parts(&[&user.as_str(), &identity, &arguments.to_string()]),
            session_scope: Digest::of_parts(&[&user.as_str(), &identity, &self.entry.session]),
        };
        Ok(Asking { draft, ask, resumes: self.request.approval.clone(), may_queue: !self.caller.scope.deny_asks })
    }
}
