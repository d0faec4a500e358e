//! What a server says without being asked.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use rmcp::{
    ClientHandler, RoleClient,
    model::{
        ClientCapabilities, ClientConfig, Implementation, ProgressNotificationParam, ProgressToken, ProtocolVersion,
    },
    service::NotificationContext,
};
use tokio::sync::Notify;
use toolward_runtime::{Progress, ProgressSink};

/// Offers a server nothing: no roots, no sampling, and no way to the user.
#[derive(Clone, Default)]
pub struct ServerEvents {
    /// Told when the server's tools should be listed again.
    pub stale: Arc<Notify>,
    pub progress: Arc<Mutex<HashMap<ProgressToken, ProgressSink>>>,
}

impl ClientHandler for ServerEvents {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("toolward", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.stale.notify_one();
    }

    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        if let Some(sink) = self.progress.lock().get(&report.progress_token) {
            sink(Progress { done: report.progress, total: report.total, message: report.message });
        }
    }
}
