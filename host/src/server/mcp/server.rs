//! What all of a process's MCP clients share.

use std::{path::PathBuf, sync::Arc};

use rmcp::model::{RequestId, RequestStateCodec};
use tokio::sync::OnceCell;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use toolward_runtime::Gate;

use super::{http::HttpSession, refusal_rate::RefusalRate, registry::Registry};
use crate::search::ToolFinder;

pub struct McpServer {
    pub gate: Gate,
    pub workspace: PathBuf,
    /// Present under `--search`.
    pub finder: Option<ToolFinder>,
    /// Nothing new is taken on, and running calls finish.
    pub closing: CancellationToken,
    /// Running calls are cancelled too.
    pub halt: CancellationToken,
    /// The calls whose outcome is not recorded yet.
    pub calls: TaskTracker,
    /// The calls of HTTP sessions, which a later request may cancel.
    pub cancellable: Registry<(HttpSession, RequestId)>,
    /// The questions that HTTP sessions have yet to answer, by their sealed state.
    pub questions: Registry<String>,
    pub refusal_rate: RefusalRate,
    seal: OnceCell<RequestStateCodec>,
}

impl McpServer {
    pub fn new(gate: Gate, workspace: PathBuf, finder: Option<ToolFinder>) -> Arc<Self> {
        let halt = CancellationToken::new();
        Arc::new(Self {
            gate,
            workspace,
            finder,
            closing: halt.child_token(),
            halt,
            calls: TaskTracker::new(),
            cancellable: Registry::default(),
            questions: Registry::default(),
            refusal_rate: RefusalRate::default(),
            seal: OnceCell::new(),
        })
    }

    /// Signs what travels through a client, with the key that replicas share.
    pub async fn seal(&self) -> anyhow::Result<&RequestStateCodec> {
        let open = || async { Ok(RequestStateCodec::try_new(self.gate.store().signing_key().await?)?) };
        self.seal.get_or_try_init(open).await
    }

    pub async fn finish_calls(&self) {
        self.calls.close();
        self.calls.wait().await;
    }
}
