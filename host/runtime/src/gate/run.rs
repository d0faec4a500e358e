//! Runs a call that has been admitted: from the cache, in a sandbox, or through its provider.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{BackoffBuilder, ExponentialBuilder};
use toolward_policy::config::Limits;

use super::{
    call::{GateCall, Prepared},
    nested::Outer,
    paths::is_path_argument,
    result, shown,
    staged::untrusted_changes,
};
use crate::{
    call::{Content, Digest, FailureKind, Limit, Outcome, ProgressSink, Run, RunEnding, Status, Via},
    catalog::{Runner, Tool, ToolProvider},
    changes::Layer,
    sandbox::{Permit, capabilities::HttpGateway},
    store::{Bucket, Taint},
};

const DEFAULT_RETRIES: u32 = 2;
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_delay(Duration::from_secs(10));

impl GateCall<'_> {
    pub async fn run(&mut self, prepared: &Prepared<'_>) -> Outcome {
        let (tool, arguments) = (prepared.tool, &prepared.text);
        let (store, lease) = (self.gate.store(), self.completion.was_admitted.then(|| self.id.clone()));
        let running = self.run_or_recall(tool, arguments.get());
        let mut outcome = match lease {
            Some(call) => tokio::select! {
                biased;
                outcome = running => outcome,
                never = store.keep_lease(call) => match never {},
            },
            None => running.await,
        };
        if !self.files.changed.is_empty() {
            outcome = Box::pin(self.hold_for_a_yes(prepared, outcome)).await;
        }
        // The outer call answers for what an inner one brings, and a client's session is tainted from its start.
        let taints = !tool.settings.trusted && !self.is_tainted && outcome.status != Status::Pending;
        self.completion.taint = taints.then(|| Taint::of(self.caller));
        // A tool that calls another gets the whole result, which no model sees.
        if self.outer.is_none() {
            shown::fit(&mut outcome, tool.limits.output.bytes(), self.caller.via);
            outcome.content.extend(self.files.note.take().map(Content::Text));
        }
        if self.completion.was_admitted && tool.has_effects() {
            let outcome = Outcome { call_id: self.id.clone(), logs: Vec::new(), ..outcome.clone() };
            self.completion.effect_outcome = serde_json::to_string(&outcome).ok();
        }
        outcome
    }

    async fn run_or_recall(&mut self, tool: &Tool, arguments: &str) -> Outcome {
        if let Some(approval) = self.files.approved.take() {
            return Box::pin(self.take_over_held(*approval)).await;
        }
        let sees_the_disk =
            || self.outer.is_none_or(|(outer, _)| outer.layer.view().is_empty()) && self.files.base.is_empty();
        let Some(fresh_for) = tool.settings.cache.filter(|_| !tool.has_effects() && sees_the_disk()) else {
            return self.run_and_apply(tool, arguments).await;
        };
        let key = Digest::of_parts(&[&self.caller.user.as_str(), &tool.identity(), &arguments]);
        if let Some(outcome) = self.gate.0.cache.get(&key, *fresh_for) {
            return outcome;
        }
        let outcome = Box::pin(self.run_with_retries(tool, arguments)).await;
        if outcome.status == Status::Ok {
            self.gate.0.cache.put(key, &outcome);
        }
        outcome
    }

    pub fn limits(&self, tool: &Tool) -> Limits {
        self.outer.map_or(tool.limits, |(_, left)| tool.limits.within(&left))
    }

    /// Outside the agent loop, the caller can see the failure and choose for itself.
    fn retries(&self, tool: &Tool) -> u32 {
        let default = if self.caller.via == Via::Agent { DEFAULT_RETRIES } else { 0 };
        if tool.info.idempotent && self.outer.is_none() { tool.settings.retries.unwrap_or(default) } else { 0 }
    }

    pub async fn run_with_retries(&mut self, tool: &Tool, arguments: &str) -> Outcome {
        let mut outcome = self.run_once(tool, arguments).await;
        if outcome.failure != Some(FailureKind::Retryable) {
            return outcome;
        }
        for wait in BACKOFF.with_max_times(self.retries(tool) as usize).build() {
            if self.request.cancel.run_until_cancelled(tokio::time::sleep(wait)).await.is_none() {
                break;
            }
            let earlier = outcome.usage;
            outcome = self.run_once(tool, arguments).await;
            outcome.usage.fuel += earlier.fuel;
            outcome.usage.time += earlier.time;
            if outcome.failure != Some(FailureKind::Retryable) {
                break;
            }
        }
        outcome
    }

    async fn run_once(&mut self, tool: &Tool, arguments: &str) -> Outcome {
        self.trail.attempts += 1;
        let limits = self.limits(tool);
        let quota = tool.capabilities.writes_state().then_some(limits.state);
        let state = self.bucket(tool).map(|name| self.gate.store().bucket(&name, quota));
        let layer = self.new_layer();
        let outer = (!tool.capabilities.tools.is_empty()).then(|| Outer::new(self, tool, layer.clone()));
        let permit = self.permit(tool, arguments, state.clone(), outer.clone(), &layer);
        let run = match &tool.runner {
            Runner::Sandbox(component) => self.gate.sandbox().run(component, permit).await,
            Runner::Provider(provider) => Box::pin(self.run_by_provider(provider.as_ref(), tool, permit)).await,
        };
        let mut outcome = result::outcome_of(tool, &limits, run.ending);
        outcome.usage = run.usage;
        outcome.logs = run.logs;
        outcome.hints.extend(run.hints);
        result::add_printed(tool, run.stdout, &mut outcome);
        if let Some(outer) = &outer {
            outcome = self.after_inner_calls(tool, outer, outcome);
            if outer.has_waiting_files() {
                self.files.ask.get_or_insert_with(untrusted_changes);
            }
        }
        outcome = self.close_layer(&layer, outcome).await;
        match outcome.status {
            Status::Ok => self.completion.writes = state.and_then(|state| state.take_writes()),
            Status::Cancelled | Status::Pending => {}
            _ => note_missing_grants(tool, arguments, &mut outcome),
        }
        self.trail.requests.extend(run.requests);
        result::scrub(&self.catalog.secrets, &mut outcome);
        outcome
    }

    fn permit(
        &self,
        tool: &Tool,
        arguments: &str,
        state: Option<Bucket>,
        outer: Option<Arc<Outer>>,
        layer: &Arc<Layer>,
    ) -> Permit {
        Permit {
            source: tool.source.clone(),
            tool: tool.own_name.clone(),
            arguments: arguments.to_owned(),
            call_id: self.origin().to_owned(),
            user: self.caller.user.clone(),
            session: self.caller.session.clone(),
            limits: self.limits(tool),
            progress: self.request.progress.clone(),
            cancel: self.request.cancel.clone(),
            inner: self.outer.is_some(),
            capabilities: tool.capabilities.clone(),
            boundaries: self.catalog.boundaries.clone(),
            layer: layer.clone(),
            secrets: self.catalog.secrets.clone(),
            gateway: None,
            http_stand_in: self.gate.0.http_stand_in.get().cloned(),
            state,
            inner_calls: outer.map(|outer| outer as _),
        }
    }

    async fn run_by_provider(&self, provider: &dyn ToolProvider, tool: &Tool, mut permit: Permit) -> Run {
        let (started, time) = (Instant::now(), *permit.limits.time);
        let secrets = self.catalog.secrets.clone();
        permit.progress = permit.progress.take().map(|sink| -> ProgressSink {
            Arc::new(move |mut progress| {
                progress.message.iter_mut().for_each(|message| secrets.scrub_in_place(message));
                sink(progress);
            })
        });
        let gateway = HttpGateway::for_call(&permit, tool.source_kind.section());
        permit.gateway = Some(gateway.clone());
        let call = tokio::time::timeout(time, provider.call(&self.catalog.config, &tool.info, permit));
        let mut run = match self.request.cancel.run_until_cancelled(call).await {
            None => gateway.conclude(&tool.own_name, RunEnding::Cancelled),
            Some(Err(_)) => gateway.conclude(&tool.own_name, RunEnding::Exceeded(Limit::Time)),
            Some(Ok(run)) => run,
        };
        run.usage.time = started.elapsed();
        run
    }
}

/// A failure may come of a need that was not granted, even if the tool never tried to use it.
fn note_missing_grants(tool: &Tool, arguments: &str, outcome: &mut Outcome) {
    outcome.missing_grants = tool.unmet_needs().map(|need| (tool.source.to_string(), need.clone())).collect();
    if outcome.hints.is_empty() {
        let hint = |need: &toolward_policy::Need| {
            format!(
                "{} needs {need}. To grant it, add to toolward.toml:\n{}",
                tool.name,
                need.grant_lines_with(&tool.source, folder_named_in(tool, arguments).as_deref())
            )
        };
        outcome.hints.extend(tool.unmet_needs().map(hint));
    }
}

/// The folder of the first absolute path among the arguments.
fn folder_named_in(tool: &Tool, arguments: &str) -> Option<String> {
    let arguments: serde_json::Map<_, _> = serde_json::from_str(arguments).ok()?;
    let paths = arguments.iter().filter(|(name, _)| is_path_argument(&tool.info.input_schema, name));
    let path = paths.filter_map(|(_, path)| path.as_str().map(Path::new)).find(|path| path.is_absolute())?;
    let folder = if path.is_dir() { path } else { path.parent()? };
    folder.to_str().map(str::to_owned)
}
