//! The HTTP server of `serve --http`: MCP at `/mcp`, the console at `/`, and what operators probe.

mod auth;
mod code_flow;
mod connections;
mod error;
mod issuer;
mod jwt;
mod monitoring;
mod origin;

use std::{sync::Arc, time::Duration};

pub use auth::{Identity, bearer};
use axum::{Router, middleware::from_fn_with_state, routing::get};
pub use code_flow::{AuthorizationCode, Redirection};
pub use error::HttpError;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::CancellationToken;
use toolward_policy::Config;
use toolward_runtime::Gate;

use super::reload::RejectedConfig;
use crate::terminal;

const RECOVER_EVERY: Duration = Duration::from_secs(15);
/// Added to the longest time limit of any tool, for recording and sending the last results.
const DRAIN_MARGIN: Duration = Duration::from_secs(10);

/// What every request shares.
pub struct Site {
    pub gate: Gate,
    pub rejected_config: watch::Receiver<Option<RejectedConfig>>,
    first_config: Arc<Config>,
    listening: origin::Listening,
    issuer: issuer::Issuer,
    metrics: Arc<monitoring::Metrics>,
}

impl Site {
    /// The present configuration. A handshake must not wait for the tools to compile.
    pub fn config(&self) -> Arc<Config> {
        self.gate.changes().borrow().as_ref().map_or(&self.first_config, |catalog| &catalog.config).clone()
    }
}

/// Serves until `shutdown`, and then until the calls that are running have answered.
///
/// Each request that reaches `mcp` has an [`Identity`] in its extensions.
pub async fn serve(
    gate: Gate,
    first_config: Arc<Config>,
    rejected_config: watch::Receiver<Option<RejectedConfig>>,
    address: &str,
    mcp: Router,
    console: fn(Arc<Site>) -> Router,
    shutdown: CancellationToken,
) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address).await.map_err(|error| {
        terminal::usage(format!("cannot listen on {address}: {error}. Give a free HOST:PORT, such as 127.0.0.1:8080"))
    })?;
    let bound = listener.local_addr()?;
    let site = Arc::new(Site {
        listening: origin::Listening::new(address, bound),
        issuer: issuer::Issuer::default(),
        metrics: monitoring::Metrics::observing(&gate),
        gate: gate.clone(),
        first_config,
        rejected_config,
    });
    // Always said, and as part of the log where a program may be reading that.
    if tracing::enabled!(tracing::Level::INFO) {
        tracing::info!("listening on http://{bound}");
    } else {
        terminal::say(&format!("listening on http://{bound}"));
    }
    let open = tokio::select! {
        open = connections::accept(listener, routes(site.clone(), mcp, console(site)), &shutdown) => open,
        never = keep_recovering(&gate) => match never {},
    };
    tracing::info!(connections = open.len(), "draining");
    if tokio::time::timeout(longest_call(&gate).saturating_add(DRAIN_MARGIN), open.wait()).await.is_err() {
        tracing::warn!(connections = open.len(), "stopped with connections still open");
    }
    Ok(())
}

fn routes(site: Arc<Site>, mcp: Router, console: Router) -> Router {
    let mcp = mcp.route_layer(from_fn_with_state(site.clone(), auth::require_bearer));
    let metadata = Router::new()
        .route(auth::METADATA_PATH, get(auth::metadata))
        .route(&format!("{}/mcp", auth::METADATA_PATH), get(auth::metadata))
        .with_state(site.clone());
    let for_clients = mcp.merge(metadata).route_layer(origin::share());
    Router::new()
        .route("/metrics", get(monitoring::metrics))
        .with_state(site.clone())
        .merge(for_clients)
        .merge(console)
        .layer(from_fn_with_state(site.clone(), origin::check))
        // A balancer probes under any name, and learns nothing but whether to send calls here.
        .route("/healthz", get(monitoring::health).with_state(site))
}

/// Closes the calls of replicas that died, so that the audit says so and their state is free again.
async fn keep_recovering(gate: &Gate) -> std::convert::Infallible {
    loop {
        if let Err(error) = gate.store().recover().await {
            tracing::warn!("{error}");
        }
        tokio::time::sleep(RECOVER_EVERY).await;
    }
}

fn longest_call(gate: &Gate) -> Duration {
    let catalog = gate.changes().borrow().clone();
    let tools = catalog.iter().flat_map(|catalog| catalog.tools.values());
    tools
        .map(|tool| tool.limits.time.0.saturating_mul(tool.settings.retries.unwrap_or(0) + 1))
        .max()
        .unwrap_or_default()
}
