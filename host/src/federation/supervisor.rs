//! Keeps one server connected, and its list of tools fresh.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBuilder};
use rmcp::{Peer, RoleClient, model::SubscriptionFilter};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use toolward_runtime::SourceKind;

use super::{
    CHANGED,
    connect::Connector,
    error::{ServerError, Unavailable, root_cause},
    events::ServerEvents,
    handle::{ConnectedServer, ServerContext, ServerState},
    tool_list::ListedTool,
};
use crate::programs::Launcher;

const ANSWER_TIME: Duration = Duration::from_secs(120);
/// For servers that announce neither their changes nor their end.
const RELIST_EVERY: Duration = Duration::from_secs(60);
const RELIST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const MAX_PAGES: usize = 100;

pub struct Supervisor {
    pub context: Arc<ServerContext>,
    pub state: watch::Sender<ServerState>,
    pub stop: CancellationToken,
}

impl Supervisor {
    pub async fn run(self) {
        let backoff = ExponentialBuilder::new().with_max_delay(LONGEST_BACKOFF).without_max_times();
        let mut delays = backoff.build();
        loop {
            let started = Instant::now();
            let Some(why) = self.attempt().await else { return };
            self.publish(ServerState::Down(Arc::new(why)));
            if started.elapsed() > LONGEST_BACKOFF {
                delays = backoff.build();
            }
            if self.stop.run_until_cancelled(sleep(delays.next().unwrap_or(LONGEST_BACKOFF))).await.is_none() {
                return;
            }
        }
    }

    /// Says why the connection ended, unless it was told to.
    async fn attempt(&self) -> Option<Unavailable> {
        let ServerContext { host, name, server, traffic, .. } = &*self.context;
        let mut connector = Connector::new(&self.context);
        if let Some(program) = &server.program {
            match self.stop.run_until_cancelled(Launcher::prepare(host, SourceKind::Server, name, program)).await? {
                Ok(launcher) => connector.launcher = Some(Arc::new(launcher)),
                Err(error) => return Some(ServerError::from(error).into()),
            }
        }
        if matches!(*self.state.borrow(), ServerState::Preparing) {
            self.state.send_replace(ServerState::Starting(Instant::now()));
        }
        let error = self.stay_connected(&connector).await?;
        Some(Unavailable {
            error,
            last_output: connector.stderr.text().await,
            hints: traffic.take_between_calls().hints,
        })
    }

    async fn stay_connected(&self, connector: &Connector<'_>) -> Option<ServerError> {
        let running = match self.stop.run_until_cancelled(timeout(ANSWER_TIME, connector.connect())).await? {
            Ok(Ok(running)) => running,
            Ok(Err(error)) => return Some(error),
            Err(_) => return Some(ServerError::Silent(ANSWER_TIME)),
        };
        let peer = running.peer().clone();
        let disconnect = running.cancellation_token();
        let mut ended = Box::pin(running.waiting());
        let error = tokio::select! {
            _ = &mut ended => return Some(ServerError::Stopped),
            error = self.keep_listing(&peer, connector) => Some(error),
            error = subscribe(&peer, &connector.events) => Some(error),
            () = self.stop.cancelled() => None,
        };
        disconnect.cancel();
        let _ = ended.await;
        error
    }

    async fn keep_listing(&self, peer: &Peer<RoleClient>, connector: &Connector<'_>) -> ServerError {
        let package = connector.launcher.as_ref().and_then(|launcher| launcher.package_version());
        loop {
            let tools = match timeout(ANSWER_TIME, peer.list_all_tools_with_max_pages(MAX_PAGES)).await {
                Ok(Ok(tools)) => ListedTool::all(tools.items, package).into(),
                Ok(Err(rmcp::ServiceError::TransportClosed)) => return ServerError::Stopped,
                Ok(Err(error)) => return ServerError::NotListed(root_cause(&error)),
                Err(_) => return ServerError::Silent(ANSWER_TIME),
            };
            let connected = ConnectedServer { peer: peer.clone(), events: connector.events.clone(), tools };
            self.publish(ServerState::Connected(Arc::new(connected)));
            sleep(RELIST_PAUSE).await;
            let _ = timeout(RELIST_EVERY, connector.events.stale.notified()).await;
        }
    }

    fn publish(&self, next: ServerState) {
        let before = self.state.borrow().clone();
        let is_same = match (&before, &next) {
            (ServerState::Connected(before), ServerState::Connected(next)) => before.tools == next.tools,
            (before, next) => matches!((before, next), (ServerState::Down(_), ServerState::Down(_))),
        };
        if let (ServerState::Connected(connected), false) = (&next, is_same) {
            self.context.remembered.write(&connected.tools);
        }
        self.state.send_replace(next);
        let is_first = matches!(before, ServerState::Preparing | ServerState::Starting(_));
        if !is_same && (!is_first || self.context.was_passed_over.load(SeqCst)) {
            CHANGED.notify_one();
        }
    }
}

/// From 2026-07-28 a server announces changes only to those who ask. Without that, the periodic listing finds them.
async fn subscribe(peer: &Peer<RoleClient>, events: &ServerEvents) -> ServerError {
    if peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
        && let Ok(mut changes) = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await
    {
        while let Ok(Some(_)) = changes.next().await {
            events.stale.notify_one();
        }
        events.stale.notify_one();
    }
    std::future::pending().await
}
