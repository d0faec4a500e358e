//! The gate's side of one server: its present state, and waiting for it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use rmcp::{Peer, RoleClient};
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};
use toolward_policy::{Config, config::Server};

use super::{
    error::{ServerError, Unavailable},
    events::ServerEvents,
    supervisor::Supervisor,
    tool_list::{ListedTool, RememberedTools},
    traffic::Traffic,
};
use crate::programs::HostFolders;

/// A server that was waited for this long, in vain, is not waited for at the next start.
const TOO_SLOW: Duration = Duration::from_secs(3);

pub struct ConnectedServer {
    pub peer: Peer<RoleClient>,
    pub events: ServerEvents,
    pub tools: Arc<[ListedTool]>,
}

#[derive(Clone)]
pub enum ServerState {
    /// Its program is being found, and installed if need be.
    Preparing,
    Starting(Instant),
    Connected(Arc<ConnectedServer>),
    Down(Arc<Unavailable>),
}

impl ServerState {
    fn outcome(&self) -> Option<Result<Arc<ConnectedServer>, Arc<Unavailable>>> {
        match self {
            Self::Preparing | Self::Starting(_) => None,
            Self::Connected(connected) => Some(Ok(connected.clone())),
            Self::Down(why) => Some(Err(why.clone())),
        }
    }
}

/// From a server's start, by whether its tools are remembered.
#[derive(Clone, Copy)]
pub struct Waits {
    pub if_new: Duration,
    pub if_known: Duration,
    /// The time that its package takes to install does not count.
    pub outlasts_installing: bool,
    pub accepts_remembered: bool,
}

/// What a handle and its supervisor both use.
pub struct ServerContext {
    pub host: HostFolders,
    pub name: String,
    pub server: Server,
    pub traffic: Arc<Traffic>,
    pub remembered: RememberedTools,
    /// A catalog was made without the server's first answer, which is therefore news.
    pub was_passed_over: AtomicBool,
}

/// The server is let go when this is dropped, which is after its last call.
pub struct ServerHandle {
    pub context: Arc<ServerContext>,
    state: watch::Receiver<ServerState>,
    opened: Instant,
    _stop: DropGuard,
}

impl ServerHandle {
    pub fn open(host: &HostFolders, tasks: &TaskTracker, config: &Config, name: &str, server: &Server) -> Self {
        let context = Arc::new(ServerContext {
            host: host.clone(),
            name: name.to_owned(),
            server: server.clone(),
            traffic: Arc::new(Traffic::new(config, name, server)),
            remembered: RememberedTools::new(host, config, name, server),
            was_passed_over: AtomicBool::new(false),
        });
        let (sender, state) = watch::channel(ServerState::Preparing);
        let stop = CancellationToken::new();
        tasks.spawn(Supervisor { context: context.clone(), state: sender, stop: stop.clone() }.run());
        Self { context, state, opened: Instant::now(), _stop: stop.drop_guard() }
    }

    pub fn leads_to(&self, name: &str, other: &Server) -> bool {
        let own = &self.context.server;
        self.context.name == name
            && own.program == other.program
            && own.url == other.url
            && own.headers == other.headers
    }

    /// Waits for as long as the server is starting.
    pub async fn connected(&self) -> Result<Arc<ConnectedServer>, Arc<Unavailable>> {
        let mut state = self.state.clone();
        let outcome = state.wait_for(|state| state.outcome().is_some()).await.ok().and_then(|state| state.outcome());
        outcome.unwrap_or_else(|| Err(Arc::new(ServerError::Stopped.into())))
    }

    pub async fn tools(&self, waits: Waits) -> Result<Arc<[ListedTool]>, Arc<Unavailable>> {
        let tools_of = |connected: Arc<ConnectedServer>| connected.tools.clone();
        if let Some(outcome) = self.state.borrow().outcome() {
            return outcome.map(tools_of);
        }
        let remembered = self.context.remembered.read();
        let wait = if remembered.is_some() { waits.if_known } else { waits.if_new };
        let _ = timeout_at(self.counting_from(waits).await + wait, self.connected()).await;
        let was_passed_over = self.context.was_passed_over.swap(true, SeqCst);
        if let Some(outcome) = self.state.borrow().outcome() {
            self.context.was_passed_over.store(was_passed_over, SeqCst);
            return outcome.map(tools_of);
        }
        if remembered.is_none() && wait > TOO_SLOW && matches!(*self.state.borrow(), ServerState::Starting(_)) {
            self.context.remembered.write(&[]);
        }
        let tools = remembered.filter(|tools| !tools.is_empty() && waits.accepts_remembered);
        tools.map(Arc::from).ok_or_else(|| Arc::new(ServerError::Starting.into()))
    }

    async fn counting_from(&self, waits: Waits) -> Instant {
        let mut state = self.state.clone();
        if waits.outlasts_installing
            && let Ok(state) = state.wait_for(|state| !matches!(state, ServerState::Preparing)).await
            && let ServerState::Starting(since) = *state
        {
            return since;
        }
        self.opened
    }
}
