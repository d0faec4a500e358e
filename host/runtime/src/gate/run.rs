//! Runs a call that has been admitted: from the cache, in a sandbox, or on its server.

use std::{sync::Arc, time::Duration};

use serde_json::value::RawValue;
use toolward_policy::config::Limits;

use super::{call::GateCall, nested::inner_calls, result};
use crate::{
    call::{Digest, FailureKind, Outcome, Status, Usage, Via},
    catalog::Tool,
    sandbox::Permit,
    store::Bucket,
};

const DEFAULT_RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

impl GateCall<'_> {
    pub async fn run(&mut self, tool: &Tool, arguments: Arc<RawValue>) -> Outcome {
        self.completion.taints = !tool.settings.trusted && !self.caller.is_tainted();
        let cached = tool.settings.cache.filter(|_| !tool.has_effects()).map(|fresh_for| {
            let identity = tool.identity(&self.catalog.config);
            (Digest::of_parts(&[&self.caller.user.as_str(), &identity, &arguments.get()]), *fresh_for)
        });
        if let Some(outcome) = cached.and_then(|(key, fresh_for)| self.gate.0.cache.get(&key, fresh_for)) {
            return outcome;
        }
        let outcome = self.run_with_retries(tool, arguments.get()).await;
        if let Some((key, _)) = cached.filter(|_| outcome.status == Status::Ok) {
            self.gate.0.cache.put(key, &outcome);
        }
        if self.completion.was_admitted && tool.has_effects() {
            let outcome = Outcome { call_id: self.entry.call.clone(), logs: Vec::new(), ..outcome.clone() };
            self.completion.effect_outcome = serde_json::to_string(&outcome).ok();
        }
        outcome
    }

    pub fn limits(&self, tool: &Tool) -> Limits {
        self.outer.map_or(tool.limits, |(_, left)| tool.limits.within(&left))
    }

    /// Outside the agent loop, the caller can see the failure and choose for itself.
    pub fn retries(&self, tool: &Tool) -> u32 {
        let default = if self.caller.via == Via::Agent { DEFAULT_RETRIES } else { 0 };
        if tool.info.idempotent && self.outer.is_none() { tool.settings.retries.unwrap_or(default) } else { 0 }
    }

    async fn run_with_retries(&mut self, tool: &Tool, arguments: &str) -> Outcome {
        let mut outcome = self.run_once(tool, arguments).await;
        for retry in 0..self.retries(tool) {
            let backoff = || tokio::time::sleep((FIRST_BACKOFF * 2u32.pow(retry)).min(LONGEST_BACKOFF));
            if outcome.failure != Some(FailureKind::Retryable)
                || self.request.cancel.run_until_cancelled(backoff()).await.is_none()
            {
                break;
            }
            let Usage { fuel, time, .. } = outcome.usage;
            outcome = self.run_once(tool, arguments).await;
            outcome.usage = Usage { fuel: outcome.usage.fuel + fuel, time: outcome.usage.time + time, ..outcome.usage };
            self.entry.attempts = Some(retry + 2);
        }
        outcome
    }

    async fn run_once(&mut self, tool: &Tool, arguments: &str) -> Outcome {
        let limits = self.limits(tool);
        let quota = tool.capabilities.state.filter(|state| state.write).map(|_| limits.state);
        let state = self.bucket(tool).map(|name| self.gate.store().bucket(&name, quota));
        let permit = self.permit(tool, arguments, state.clone());
        let run = match &tool.component {
            Some(component) => self.gate.sandbox().run(component, permit).await,
            None => Box::pin(self.run_on_server(tool, permit)).await,
        };
        let mut outcome = result::outcome_of(tool, &limits, run.ending);
        (outcome.usage, outcome.logs) = (run.usage, run.logs);
        outcome.hints.extend(run.hints);
        if outcome.status == Status::Ok {
            self.completion.writes = state.and_then(|state| state.take_writes());
        } else if outcome.hints.is_empty() && outcome.status != Status::Cancelled {
            let hint = |need: &toolward_policy::Need| {
                format!(
                    "{} needs {need}. To grant it, add to toolward.toml:\n{}",
                    tool.name,
                    need.grant_lines(&tool.source)
                )
            };
            outcome.hints.extend(tool.unmet_needs().map(hint));
        }
        self.entry.requests.extend(run.requests);
        result::scrub(&self.catalog.secrets, &mut outcome);
        result::cut(&mut outcome, limits.output.bytes());
        outcome
    }

    fn permit(&self, tool: &Tool, arguments: &str, state: Option<Bucket>) -> Permit {
        Permit {
            source: tool.source.clone(),
            tool: tool.own_name.clone(),
            arguments: arguments.to_owned(),
            call_id: self.entry.call.clone(),
            user: self.caller.user.clone(),
            session: self.caller.session.clone(),
            limits: self.limits(tool),
            progress: self.request.progress.clone(),
            cancel: self.request.cancel.clone(),
            inner: self.outer.is_some(),
            capabilities: tool.capabilities.clone(),
            boundaries: self.catalog.boundaries.clone(),
            secrets: self.catalog.secrets.clone(),
            state,
            call_inner: (!tool.capabilities.tools.is_empty()).then(|| inner_calls(self, tool)),
        }
    }
}
