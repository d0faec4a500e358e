//! Other MCP servers, whose tools go behind the gate.

mod call;
mod connect;
mod link;

use std::{path::PathBuf, sync::Arc};

use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;
use toolward_policy::{Config, config::Server};
use toolward_runtime::{Permit, Run, RunEnding, SourceKind, SourceListing, ToolInfo, ToolProvider};

use self::link::Link;

/// Told when a server has come, gone or changed its tools.
pub static CHANGED: Notify = Notify::const_new();

pub struct Servers {
    workspace: PathBuf,
    links: Mutex<Vec<Arc<Link>>>,
    tasks: TaskTracker,
}

impl Servers {
    pub fn new(workspace: PathBuf) -> Self {
        Self { workspace, links: Mutex::default(), tasks: TaskTracker::new() }
    }

    /// Links are told apart by all that says where a server is, so a call never reaches one that it was not meant for.
    fn link(&self, name: &str, server: &Server) -> Arc<Link> {
        let mut links = self.links.lock();
        links.iter().find(|link| link.leads_to(name, server)).cloned().unwrap_or_else(|| {
            let link = Arc::new(Link::open(self, name, server));
            links.push(link.clone());
            link
        })
    }
}

impl Servers {
    async fn listing(&self, name: &str, server: &Server) -> SourceListing {
        let connection = self.link(name, server).connection().await;
        SourceListing {
            kind: SourceKind::Server,
            name: name.to_owned(),
            prefix: server.prefix.clone(),
            expose: server.expose.clone(),
            pins: server.pins.clone(),
            destination: serde_json::json!([server.command, server.url]),
            tools: connection.as_ref().map(|connection| connection.tools.clone()).unwrap_or_default(),
            unavailable: connection.err(),
            ..SourceListing::default()
        }
    }
}

impl ToolProvider for Servers {
    fn list<'a>(&'a self, config: &'a Arc<Config>) -> BoxFuture<'a, Vec<SourceListing>> {
        let servers = &config.servers;
        self.links.lock().retain(|link| servers.iter().any(|(name, server)| link.leads_to(name, server)));
        Box::pin(join_all(servers.iter().map(|(name, server)| self.listing(name, server))))
    }

    fn call<'a>(&'a self, config: &'a Config, tool: &'a ToolInfo, permit: Permit) -> BoxFuture<'a, Run> {
        Box::pin(async move {
            let Some(server) = config.servers.get(&*permit.source) else {
                return RunEnding::Crashed("its server is no longer configured".to_owned()).into();
            };
            let link = self.link(&permit.source, server);
            call::call(&link, tool, permit).await.unwrap_or_else(RunEnding::Failed).into()
        })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.links.lock().clear();
        self.tasks.close();
        Box::pin(self.tasks.wait())
    }
}
