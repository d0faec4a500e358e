//! Records how a call ended. No result leaves the gate before this has committed.

use toolward_policy::{DecisionKind, UserId, text::start_of};

use super::{call::GateCall, record_arguments::RecordedArguments, refusal::Refusal, result};
use crate::{
    call::{Digest, HttpRecord, Outcome, Status},
    catalog::Tool,
    store::audit::{AuditEntry, AuditStatus},
};

/// How much of a result's text a record keeps.
const RECORDED_BYTES: usize = 4096;

/// What the steps of the gate have found out about a call. Each part is absent until its step has been reached.
#[derive(Default)]
pub(super) struct CallTrail<'a> {
    pub tool: Option<&'a Tool>,
    pub arguments: Option<RecordedArguments>,
    pub decision: Option<DecisionKind>,
    pub rule: Option<String>,
    /// The approval that it waits for, or spent.
    pub approval: Option<String>,
    pub question: Option<String>,
    pub approvers: Vec<UserId>,
    pub is_allowed_in_advance: bool,
    pub is_suspended: bool,
    pub attempts: u32,
    pub requests: Vec<HttpRecord>,
}

impl GateCall<'_> {
    /// What every record of this call says.
    pub fn audit_entry(&self, status: AuditStatus) -> AuditEntry {
        let trail = &self.trail;
        AuditEntry {
            call: self.id.clone(),
            parent: self.outer.map(|(outer, _)| outer.call_id.clone()),
            user: self.caller.user.to_string(),
            session: self.caller.session.to_string(),
            tool: trail.tool.map_or_else(|| self.asked_name(), |tool| tool.name.to_string()),
            status,
            arguments: trail.arguments.as_ref().map(|arguments| arguments.scrubbed.clone()),
            version: trail.tool.map(|tool| tool.info.version.clone()),
            digest: trail.tool.map(|tool| tool.digest),
            risk: trail.tool.map(Tool::risk),
            decision: trail.decision,
            rule: trail.rule.clone(),
            approval: trail.approval.clone(),
            allowed_in_advance: trail.is_allowed_in_advance,
            approvers: trail.approvers.iter().map(UserId::to_string).collect(),
            ..AuditEntry::default()
        }
    }

    pub async fn record(mut self, ended: Result<Outcome, Refusal>) -> Outcome {
        let has_run = ended.is_ok();
        let needs_record = !matches!(ended, Err(Refusal::Store(_) | Refusal::Repeated(_)));
        let mut outcome = ended.unwrap_or_else(|refusal| {
            let mut outcome = refusal.into();
            result::scrub(&self.catalog.secrets, &mut outcome);
            outcome
        });
        if needs_record {
            outcome.decision = self.trail.decision;
            outcome.rule.clone_from(&self.trail.rule);
            outcome.approval.clone_from(&self.trail.approval);
            outcome.question.clone_from(&self.trail.question);
            outcome.is_suspended = self.trail.is_suspended;
            outcome = self.commit(outcome, has_run).await;
        }
        outcome.call_id = self.id;
        if let Some(observer) = self.gate.0.observer.get() {
            observer(self.catalog.tools.get(self.request.tool.as_str()).map(AsRef::as_ref), self.caller, &outcome);
        }
        outcome
    }

    /// Returns the outcome that stands, which is another one if this could not be recorded.
    async fn commit(&mut self, outcome: Outcome, has_run: bool) -> Outcome {
        let entry = self.final_entry(&outcome, has_run);
        let completion = std::mem::take(&mut self.completion);
        let had_effects = completion.effect_outcome.is_some();
        match self.gate.store().complete(entry, completion).await {
            Ok(replaced) => replaced.unwrap_or(outcome),
            Err(error) if had_effects => {
                let why = "the call ran, but its outcome could not be recorded. It may or may not have taken effect, \
                           so check before trying it again.";
                Outcome { hints: vec![error.to_string()], ..Outcome::ended(Status::Unknown, why) }
            }
            Err(error) => error.into(),
        }
    }

    fn final_entry(&mut self, outcome: &Outcome, has_run: bool) -> AuditEntry {
        let text = outcome.text();
        let mut entry = AuditEntry {
            result: Some(start_of(&text, RECORDED_BYTES).to_owned()),
            result_sha256: (text.len() > RECORDED_BYTES).then(|| Digest::of(&text)),
            limit: outcome.limit,
            cached: outcome.cached,
            attempts: Some(self.trail.attempts).filter(|attempts| *attempts > 1),
            requests: std::mem::take(&mut self.trail.requests),
            changes: std::mem::take(&mut self.files.recorded),
            ..self.audit_entry(AuditStatus::Ended(outcome.status))
        };
        if has_run {
            entry.fuel = Some(outcome.usage.fuel);
            entry.duration_us = Some(outcome.usage.time.as_micros().try_into().unwrap_or(u64::MAX));
        } else if let Some((arguments, digest)) = self.trail.arguments.as_ref().map(RecordedArguments::short) {
            entry.arguments = Some(arguments);
            entry.arguments_sha256 = digest;
        }
        for request in &mut entry.requests {
            let texts = [&mut request.method, &mut request.url].into_iter().chain(&mut request.error);
            texts.for_each(|text| self.catalog.secrets.scrub_in_place(text));
        }
        entry
    }
}
