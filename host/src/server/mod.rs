//! Serving the gate: its start, its signals and its end.

mod console;
mod mcp;
mod reload;
mod web;

use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::task::AbortOnDropHandle;
use toolward_policy::UserId;
use toolward_runtime::{Caller, Via};

use self::{
    mcp::{Handler, McpServer, http, stdio},
    reload::Reloader,
};
use crate::{
    open_gate,
    search::ToolFinder,
    terminal::{self, StopSignals},
    workspace::{Narrowing, Workspace},
};

/// Serves on stdio as `user`, or else over HTTP at the address `http`, until it is told to stop.
pub async fn serve(
    workspace: Workspace,
    narrowing: Narrowing,
    user: UserId,
    http: Option<String>,
    offers_search: bool,
) -> anyhow::Result<()> {
    let scope = narrowing.scope()?;
    let gate = open_gate::unloaded(&workspace)?;
    gate.warm();
    let server = McpServer::new(gate.clone(), workspace.dir.clone(), offers_search.then(ToolFinder::default));

    let _stopper = AbortOnDropHandle::new(tokio::spawn(stop_on(StopSignals::catch()?, server.clone())));
    let config = Arc::new(workspace.config.clone());
    let reloader = Reloader::new(workspace, narrowing, gate.clone(), signal(SignalKind::hangup())?);
    let rejected = reloader.rejected.subscribe();
    let mut loader = tokio::spawn(reloader.run());

    let serving = async {
        match http {
            Some(address) => {
                let routes = http::router(server.clone(), scope);
                web::serve(gate.clone(), config, rejected, &address, routes, console::routes, server.closing.clone())
                    .await
            }
            None => {
                if terminal::is_interactive() {
                    terminal::say("Speaking MCP on stdin and stdout. This command goes in a client's configuration.");
                }
                let caller = Caller { scope, ..Caller::new(user, Via::Mcp) };
                stdio::serve(Handler { server: server.clone(), caller, exchange: None }).await
            }
        }
    };
    let mut serving = std::pin::pin!(serving);
    let ended = tokio::select! {
        biased;
        failure = &mut loader => {
            server.halt.cancel();
            let _ = serving.await;
            Err(failure.map_or_else(Into::into, Into::into))
        }
        served = &mut serving => served,
    };
    loader.abort();
    server.halt.cancel();
    server.finish_calls().await;
    gate.close().await;
    ended
}

/// The first signal lets running calls finish. One that comes while the server is closing cancels them.
async fn stop_on(mut signals: StopSignals, server: Arc<McpServer>) {
    loop {
        signals.next().await;
        if server.closing.is_cancelled() { server.halt.cancel() } else { server.closing.cancel() }
    }
}
