//! `toolward serve`: its start, its signals and its end.

use std::sync::Arc;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::task::AbortOnDropHandle;
use toolward_runtime::{Caller, Via};

use super::{handler::Handler, http, reload::Reloader, server::Server, stdio};
use crate::{
    cli::{Globals, terminal},
    web,
    workspace::{Folders, Narrowing, Workspace},
};

#[derive(clap::Args)]
pub struct Args {
    /// Listen on this address, such as 127.0.0.1:8080: MCP at /mcp, and the console at /
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    narrowing: Narrowing,
}

pub async fn run(globals: &Globals, args: Args) -> anyhow::Result<()> {
    let Args { http, folders, narrowing } = args;
    let workspace = Workspace::open(globals)?.with_folders(&folders)?;
    let (scope, user) = (narrowing.scope()?, globals.user()?);
    let gate = workspace.unloaded_gate()?;
    gate.warm();
    let server = Server::new(gate.clone(), workspace.dir.clone());

    let stops = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
    let _stopper = AbortOnDropHandle::new(tokio::spawn(stop_on(stops, server.clone())));
    let config = Arc::new(workspace.config.clone());
    let reloader = Reloader::new(workspace, narrowing, gate.clone(), signal(SignalKind::hangup())?);
    let mut loader = tokio::spawn(reloader.run());

    let serving = async {
        match http {
            Some(address) => {
                let routes = http::router(server.clone(), scope);
                web::serve(gate.clone(), config, &address, routes, server.closing.clone()).await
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
async fn stop_on([mut terminate, mut interrupt]: [Signal; 2], server: Arc<Server>) {
    loop {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        if server.closing.is_cancelled() { server.halt.cancel() } else { server.closing.cancel() }
    }
}
