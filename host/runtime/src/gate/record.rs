//! Records how a call ended. No result leaves the gate before this has committed.

use super::{call::GateCall, refusal::Refusal, result};
use crate::{
    call::{Digest, Outcome, Status},
    store::Completion,
};

/// How much of a result's text a record keeps.
const RECORDED_BYTES: usize = 4096;

impl GateCall<'_> {
    pub async fn record(mut self, ended: Result<Outcome, Refusal>) -> Outcome {
        let (ran, secrets) = (ended.is_ok(), &self.catalog.secrets);
        let needs_record = !matches!(ended, Err(Refusal::Store(_) | Refusal::Repeated(_)));
        let mut outcome = ended.unwrap_or_else(|refusal| {
            let mut outcome = refusal.into();
            result::scrub(secrets, &mut outcome);
            outcome
        });
        outcome.call_id.clone_from(&self.entry.call);
        if needs_record {
            (outcome.decision, outcome.rule) = (self.entry.decision.clone(), self.entry.rule.clone());
            outcome.approval.clone_from(&self.entry.approval);
            self.note(&outcome, ran);
            let had_effects = self.completion.effect_outcome.is_some();
            match self.gate.store().complete(Completion { entry: self.entry, ..self.completion }).await {
                Ok(replaced) => outcome = replaced.unwrap_or(outcome),
                Err(error) if had_effects => {
                    let message = "unknown: the call ran, but its outcome could not be recorded. It may or may not \
                                   have taken effect, so check before trying it again.";
                    let unknown = Outcome::saying(Status::Unknown, message);
                    outcome = Outcome { call_id: outcome.call_id, hints: vec![error.to_string()], ..unknown };
                }
                Err(error) => outcome = Outcome { call_id: outcome.call_id, ..error.into() },
            }
        }
        if let Some(observer) = self.gate.0.observer.get() {
            observer(self.catalog.tools.get(self.request.tool.as_str()).map(AsRef::as_ref), self.caller, &outcome);
        }
        outcome
    }

    fn note(&mut self, outcome: &Outcome, ran: bool) {
        let (entry, mut text) = (&mut self.entry, outcome.text());
        if text.len() > RECORDED_BYTES {
            entry.result_sha256 = Some(Digest::of(&text));
            text.truncate(text.floor_char_boundary(RECORDED_BYTES));
        }
        (entry.status, entry.result) = (outcome.status.to_string(), Some(text));
        (entry.limit, entry.cached) = (outcome.limit, outcome.cached);
        entry.fuel = ran.then_some(outcome.usage.fuel);
        entry.duration_us = ran.then(|| outcome.usage.time.as_micros().try_into().unwrap_or(u64::MAX));
        for request in &mut entry.requests {
            let texts = [&mut request.method, &mut request.url].into_iter().chain(&mut request.error);
            texts.for_each(|text| self.catalog.secrets.scrub_in_place(text));
        }
    }
}
