//! Other MCP servers, whose tools go behind the gate.

mod call;
mod connect;
mod error;
mod events;
mod handle;
pub mod import;
pub mod login;
mod stderr;
mod supervisor;
mod tool_list;
mod traffic;
mod transport;

use std::{sync::Arc, time::Duration};

use futures::{
    StreamExt,
    future::{BoxFuture, join_all},
    stream::FuturesUnordered,
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;
use toolward_policy::{Config, config::Server};
use toolward_runtime::{Permit, Run, RunEnding, SourceKind, SourceListing, ToolInfo, ToolProvider};

pub use self::error::without_variables;
use self::handle::{ServerHandle, Waits};
use crate::programs::HostFolders;

/// Told when a server has come, gone or changed its tools.
pub static CHANGED: Notify = Notify::const_new();

/// How long a load waits for a server that is still starting. After that, the tools that it had last time stand in.
#[derive(Clone)]
pub enum Patience {
    /// For a list that must be true now.
    Full,
    /// For a session whose tools are fixed at its start, so a server that was never listed is worth waiting for.
    Session,
    /// For clients that are told when more tools arrive.
    Serving,
    /// For a call that needs no server.
    Minimal,
    /// For a call of this tool, whichever server has it.
    UntilListed(String),
}

impl Patience {
    fn waits(&self) -> Waits {
        let (if_new, if_known) = match self {
            Self::Full => (20_000, 20_000),
            Self::Session => (20_000, 1000),
            Self::Serving => (4000, 0),
            Self::Minimal | Self::UntilListed(_) => (300, 0),
        };
        Waits {
            if_new: Duration::from_millis(if_new),
            if_known: Duration::from_millis(if_known),
            outlasts_installing: matches!(self, Self::Full | Self::Session),
            accepts_remembered: !matches!(self, Self::Full),
        }
    }
}

pub struct Servers {
    host: HostFolders,
    patience: Mutex<Patience>,
    handles: Mutex<Vec<Arc<ServerHandle>>>,
    tasks: TaskTracker,
}

impl Servers {
    pub fn new(host: HostFolders, patience: Patience) -> Self {
        Self { host, patience: Mutex::new(patience), handles: Mutex::default(), tasks: TaskTracker::new() }
    }

    pub fn set_patience(&self, patience: Patience) {
        *self.patience.lock() = patience;
    }

    /// Handles are told apart by all that says where a server is and what it may do, so a call never reaches a
    /// process that it was not meant for.
    fn handle(&self, config: &Config, name: &str, server: &Server) -> Arc<ServerHandle> {
        let mut handles = self.handles.lock();
        handles.iter().find(|handle| handle.leads_to(name, server)).cloned().unwrap_or_else(|| {
            let handle = Arc::new(ServerHandle::open(&self.host, &self.tasks, config, name, server));
            handles.push(handle.clone());
            handle
        })
    }

    async fn has_tool(&self, config: &Config, name: &str, server: &Server, wanted: &str) -> bool {
        let Some(own_name) = wanted.strip_prefix(&server.prefix) else { return false };
        let tools = self.handle(config, name, server).tools(Patience::Full.waits()).await;
        tools.is_ok_and(|tools| tools.iter().any(|tool| tool.info.name == own_name))
    }

    async fn wait_for_tool(&self, config: &Config, wanted: &str) {
        let mut answers: FuturesUnordered<_> =
            config.servers.iter().map(|(name, server)| self.has_tool(config, name, server, wanted)).collect();
        while answers.next().await == Some(false) {}
    }

    async fn listing(&self, config: &Config, name: &str, server: &Server, waits: Waits) -> SourceListing {
        let tools = self.handle(config, name, server).tools(waits).await;
        let offered = tools.map(|tools| tools.iter().map(|tool| tool.as_offered(server)).collect());
        listing(name, server, offered.map_err(|why| why.words_for(server)))
    }
}

/// A server with these tools, or with the reason why they are not known.
pub fn listing(name: &str, server: &Server, tools: Result<Vec<ToolInfo>, String>) -> SourceListing {
    let program = server.program.as_ref();
    SourceListing {
        kind: SourceKind::Server,
        name: name.to_owned(),
        prefix: server.prefix.clone(),
        expose: server.expose.clone(),
        pins: server.pins.clone(),
        capabilities: Arc::new(program.map(|program| program.capabilities.clone()).unwrap_or_default()),
        is_sandboxed: program.is_some_and(|program| program.is_confined),
        destination: json!([
            program.map(|program| (&program.command, &program.folders, program.is_confined)),
            server.url
        ]),
        unavailable: tools.as_ref().err().cloned(),
        tools: tools.unwrap_or_default(),
        ..SourceListing::default()
    }
}

impl ToolProvider for Servers {
    fn list<'a>(&'a self, config: &'a Arc<Config>) -> BoxFuture<'a, Vec<SourceListing>> {
        let servers = &config.servers;
        self.handles.lock().retain(|handle| servers.iter().any(|(name, server)| handle.leads_to(name, server)));
        let patience = self.patience.lock().clone();
        Box::pin(async move {
            if let Patience::UntilListed(tool) = &patience {
                self.wait_for_tool(config, tool).await;
            }
            join_all(servers.iter().map(|(name, server)| self.listing(config, name, server, patience.waits()))).await
        })
    }

    fn call<'a>(&'a self, config: &'a Config, tool: &'a ToolInfo, permit: Permit) -> BoxFuture<'a, Run> {
        Box::pin(async move {
            let Some(server) = config.servers.get(&*permit.source) else {
                return RunEnding::Crashed("its server is no longer configured".to_owned()).into();
            };
            call::call(&self.handle(config, &permit.source, server), server, tool, permit).await
        })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.handles.lock().clear();
        self.tasks.close();
        Box::pin(self.tasks.wait())
    }
}
