//! `/healthz`, `/metrics`, and the log line of each call.

use std::{sync::Arc, time::Duration};

use axum::{extract::State, response::IntoResponse};
use http::{HeaderMap, StatusCode, header};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::ConstGauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use toolward_runtime::{Caller, Gate, Outcome, Status, Tool, Via};

use super::{HttpError, Site, bearer};

/// A probe gets its answer sooner than a call gives up on the store.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Metrics {
    calls: Family<Status, Counter>,
    /// Only tools that exist, since a model can make up any number of names.
    tool_calls: Family<(Arc<str>, Status), Counter>,
    run_time: Histogram,
    fuel: Counter,
}

impl Metrics {
    pub fn observing(gate: &Gate) -> Arc<Self> {
        let metrics = Arc::new(Self {
            calls: Family::default(),
            tool_calls: Family::default(),
            run_time: Histogram::new(exponential_buckets(0.000_25, 4.0, 10)),
            fuel: Counter::default(),
        });
        let observer = metrics.clone();
        gate.observe(move |tool, caller, outcome| {
            observer.count(tool, outcome);
            log(tool, caller, outcome);
        });
        metrics
    }

    fn count(&self, tool: Option<&Tool>, outcome: &Outcome) {
        self.calls.get_or_create(&outcome.status).inc();
        if let Some(tool) = tool {
            self.tool_calls.get_or_create(&(tool.name.clone(), outcome.status)).inc();
        }
        if !outcome.usage.time.is_zero() {
            self.run_time.observe(outcome.usage.time.as_secs_f64());
            self.fuel.inc_by(outcome.usage.fuel);
        }
    }

    /// Names no tool but those in `shown`.
    fn registry<'a>(&self, shown: impl Iterator<Item = &'a Arc<Tool>>) -> Registry {
        let [calls, tool_calls] = [(); 2].map(|()| Family::<Vec<(&str, String)>, Counter>::default());
        for status in Status::ALL {
            calls.get_or_create(&vec![("status", status.to_string())]).inc_by(self.calls.get_or_create(&status).get());
        }
        for (tool, status) in shown.flat_map(|tool| Status::ALL.map(|status| (tool, status))) {
            if let Some(count) = self.tool_calls.get(&(tool.name.clone(), status)) {
                let labels = vec![("tool", tool.name.to_string()), ("status", status.to_string())];
                tool_calls.get_or_create(&labels).inc_by(count.get());
            }
        }
        let mut registry = Registry::with_prefix("toolward");
        registry.register("calls", "Calls that this process answered", calls);
        registry.register("tool_calls", "The same, for each tool that the scraper's token may see", tool_calls);
        registry.register("call_duration_seconds", "How long tools ran", self.run_time.clone());
        registry.register("fuel", "Fuel that tools spent", self.fuel.clone());
        registry
    }
}

/// Arguments and results stay out: logs have more readers than the audit.
fn log(tool: Option<&Tool>, caller: &Caller, outcome: &Outcome) {
    tracing::info!(
        call = outcome.call_id,
        user = caller.user.as_str(),
        session = &*caller.session,
        tool = tool.map(|tool| &*tool.name),
        status = %outcome.status,
        rule = outcome.rule,
        approval = outcome.approval,
        duration_us = u64::try_from(outcome.usage.time.as_micros()).ok(),
        "call"
    );
}

async fn store_answers(gate: &Gate) -> bool {
    matches!(tokio::time::timeout(PROBE_TIMEOUT, gate.store().ping()).await, Ok(Ok(())))
}

pub async fn health(State(site): State<Arc<Site>>) -> (StatusCode, &'static str) {
    if site.gate.changes().borrow().is_none() {
        (StatusCode::SERVICE_UNAVAILABLE, "loading the tools\n")
    } else if store_answers(&site.gate).await {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the store is not answering\n")
    }
}

pub async fn metrics(State(site): State<Arc<Site>>, headers: HeaderMap) -> Result<impl IntoResponse, HttpError> {
    let (catalog, store_is_up) = (site.gate.catalog().await, store_answers(&site.gate).await);
    let scraper = match bearer(&headers).filter(|_| store_is_up) {
        Some(secret) => Some(Caller::new(site.identify(secret).await?.user, Via::Mcp)),
        None => None,
    };
    let mut registry = site.metrics.registry(scraper.iter().flat_map(|scraper| catalog.visible(scraper)));
    let mut gauge = |name: &str, help: &str, value: usize| registry.register(name, help, ConstGauge::new(value as i64));
    gauge("store_up", "Whether the store answers", store_is_up.into());
    gauge("tools", "Tools that are loaded", catalog.tools.len());
    gauge("load_problems", "Files and servers that did not load", catalog.problems.len());
    if store_is_up && let Ok(pending) = site.gate.store().pending_ids().await {
        gauge("approvals_pending", "Calls that wait for a person, on all replicas", pending.len());
    }
    let mut text = String::new();
    encode(&mut text, &registry)
        .map_err(|error| HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
