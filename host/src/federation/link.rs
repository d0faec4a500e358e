//! Keeps one server connected, and its list of tools fresh.

use std::{path::PathBuf, sync::Arc, time::Duration};

use rmcp::{
    Peer, RoleClient,
    model::{SubscriptionFilter, Tool},
};
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolward_policy::{Risk, config::Server};
use toolward_runtime::ToolInfo;

use super::{
    CHANGED, Servers,
    connect::{Client, connect},
};

/// How long the other tools wait for a server that is starting. It joins them later if it takes longer.
const FIRST_WAIT: Duration = Duration::from_secs(20);
const ANSWER_TIME: Duration = Duration::from_secs(120);
/// For servers that announce neither their changes nor their end.
const RELIST_EVERY: Duration = Duration::from_secs(60);
const RELIST_PAUSE: Duration = Duration::from_millis(100);
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const MAX_PAGES: usize = 100;

pub struct Connection {
    pub peer: Peer<RoleClient>,
    pub client: Client,
    pub tools: Vec<ToolInfo>,
}

/// `None` until the first attempt ends.
type State = Option<Result<Arc<Connection>, String>>;

/// The server is let go when this is dropped, which is after its last call.
pub struct Link {
    name: String,
    server: Server,
    state: watch::Receiver<State>,
    late_at: Instant,
    _stop: DropGuard,
}

impl Link {
    pub fn open(servers: &Servers, name: &str, server: &Server) -> Self {
        let (state, receiver) = watch::channel(None);
        let (stop, late_at) = (CancellationToken::new(), Instant::now() + FIRST_WAIT);
        let workspace = servers.workspace.clone();
        servers.tasks.spawn(Keeper { server: server.clone(), workspace, state, late_at, stop: stop.clone() }.run());
        Self { name: name.to_owned(), server: server.clone(), state: receiver, late_at, _stop: stop.drop_guard() }
    }

    pub fn leads_to(&self, name: &str, server: &Server) -> bool {
        let Server { command, env, url, headers, .. } = &self.server;
        self.name == name
            && (command, env, url, headers) == (&server.command, &server.env, &server.url, &server.headers)
    }

    pub async fn connection(&self) -> Result<Arc<Connection>, String> {
        let mut state = self.state.clone();
        let _ = timeout_at(self.late_at, state.wait_for(Option::is_some)).await;
        let state = state.borrow().clone();
        state.unwrap_or_else(|| Err(format!("it has not answered within {FIRST_WAIT:?} of starting")))
    }
}

struct Keeper {
    server: Server,
    workspace: PathBuf,
    state: watch::Sender<State>,
    late_at: Instant,
    stop: CancellationToken,
}

impl Keeper {
    async fn run(self) {
        let mut backoff = FIRST_BACKOFF;
        loop {
            let started = Instant::now();
            let Some(why) = self.stay_connected().await else { return };
            self.publish(Err(why));
            if started.elapsed() > LONGEST_BACKOFF {
                backoff = FIRST_BACKOFF;
            }
            if self.stop.run_until_cancelled(sleep(backoff)).await.is_none() {
                return;
            }
            backoff = (backoff * 2).min(LONGEST_BACKOFF);
        }
    }

    /// Says why the connection ended, unless it was told to.
    async fn stay_connected(&self) -> Option<String> {
        let client = Client::default();
        let connecting = timeout(ANSWER_TIME, connect(&self.server, &self.workspace, &client));
        let running = match self.stop.run_until_cancelled(connecting).await? {
            Ok(Ok(running)) => running,
            Ok(Err(why)) => return Some(client.with_last_words(why).await),
            Err(_) => return Some(client.with_last_words(silent()).await),
        };
        let (peer, disconnect) = (running.peer().clone(), running.cancellation_token());
        let mut ended = Box::pin(running.waiting());
        let why = tokio::select! {
            _ = &mut ended => return Some(client.with_last_words("it has stopped".to_owned()).await),
            why = self.keep_listing(&peer, &client) => Some(why),
            why = subscribe(&peer, &client) => Some(why),
            () = self.stop.cancelled() => None,
        };
        disconnect.cancel();
        let _ = ended.await;
        Some(client.with_last_words(why?).await)
    }

    async fn keep_listing(&self, peer: &Peer<RoleClient>, client: &Client) -> String {
        loop {
            let tools = match timeout(ANSWER_TIME, peer.list_all_tools_with_max_pages(MAX_PAGES)).await {
                Ok(Ok(tools)) => tools.items.into_iter().map(info_of).collect(),
                Ok(Err(error)) => return format!("it did not list its tools: {error}"),
                Err(_) => return silent(),
            };
            self.publish(Ok(Arc::new(Connection { peer: peer.clone(), client: client.clone(), tools })));
            sleep(RELIST_PAUSE).await;
            let _ = timeout(RELIST_EVERY, client.stale.notified()).await;
        }
    }

    fn publish(&self, next: Result<Arc<Connection>, String>) {
        let is_news = match (self.state.send_replace(Some(next.clone())), &next) {
            (None, _) => Instant::now() >= self.late_at,
            (Some(Ok(before)), Ok(next)) => before.tools != next.tools,
            (Some(before), next) => before.is_ok() != next.is_ok(),
        };
        if is_news {
            CHANGED.notify_one();
        }
    }
}

fn silent() -> String {
    format!("it did not answer within {ANSWER_TIME:?}")
}

/// From 2026-07-28 a server announces changes only to those who ask. Without that, the periodic listing finds them.
async fn subscribe(peer: &Peer<RoleClient>, client: &Client) -> String {
    if peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
        && let Ok(mut changes) = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await
    {
        while let Ok(Some(_)) = changes.next().await {
            client.stale.notify_one();
        }
        client.stale.notify_one();
    }
    std::future::pending().await
}

/// The server's hints are left out: they are claims, and only the operator can lower a risk.
fn info_of(tool: Tool) -> ToolInfo {
    let object = |schema| Value::Object(Arc::unwrap_or_clone(schema));
    ToolInfo {
        // MCP allows these in a name, and model providers do not.
        name: tool.name.replace(['.', '/'], "_"),
        version: String::new(),
        description: tool.description.unwrap_or_default().into_owned(),
        input_schema: object(tool.input_schema),
        output_schema: tool.output_schema.map(object),
        risk: Risk::High,
        idempotent: false,
        needs: Some(Vec::new()),
        extra: json!({ "name": tool.name, "title": tool.title }),
    }
}
