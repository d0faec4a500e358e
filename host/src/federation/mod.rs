//! Other MCP servers, whose tools go behind the gate.

mod call;
mod connect;
mod link;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;
use toolward_policy::config::Server;
use toolward_runtime::{Failure, Federation, Output, Permit, ToolInfo};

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

impl Federation for Servers {
    fn list<'a>(
        &'a self,
        servers: &'a BTreeMap<String, Server>,
    ) -> BoxFuture<'a, BTreeMap<String, Result<Vec<ToolInfo>, String>>> {
        self.links.lock().retain(|link| servers.iter().any(|(name, server)| link.leads_to(name, server)));
        let listings = servers.iter().map(async |(name, server)| {
            let connection = self.link(name, server).connection().await;
            (name.clone(), connection.map(|connection| connection.tools.clone()))
        });
        let listings = join_all(listings);
        Box::pin(async move { listings.await.into_iter().collect() })
    }

    fn call<'a>(
        &'a self,
        server: &'a Server,
        tool: &'a ToolInfo,
        permit: Permit,
    ) -> BoxFuture<'a, Result<Output, Failure>> {
        Box::pin(async move { call::call(&self.link(&permit.source, server), tool, permit).await })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.links.lock().clear();
        self.tasks.close();
        Box::pin(self.tasks.wait())
    }
}
