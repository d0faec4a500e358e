//! The proof that one call has passed the gate.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use toolward_policy::{Capabilities, UserId, config::Limits};

use crate::{
    call::{Interruption, Outcome, ProgressSink, Readings, Secrets},
    changes::Layer,
    sandbox::capabilities::{Boundaries, HttpGateway, HttpStandIn},
    store::Bucket,
};

/// A running call's way back into the gate, which the sandbox must not import.
pub(crate) trait InnerCalls: Send + Sync {
    /// Calls one tool with each of these arguments in turn. `left` is what the outer call has yet to spend.
    fn call_each(
        self: Arc<Self>,
        name: String,
        arguments: Vec<String>,
        left: Limits,
    ) -> BoxFuture<'static, Result<Vec<Outcome>, Interruption>>;

    /// The tools that it may call, as a JSON array.
    fn list_tools(&self) -> String;

    /// Present when the call may be suspended and run again.
    fn readings(&self) -> Option<Arc<Mutex<Readings>>>;
}

/// Running a tool uses up a permit. No other crate can make one, and CI checks that in this one only the gate does.
pub struct Permit {
    /// The name of the component's file without `.wasm`, or of the server.
    pub source: Arc<str>,
    /// The tool's own name, without the operator's prefix.
    pub tool: Arc<str>,
    /// A JSON object.
    pub arguments: String,
    pub call_id: String,
    pub user: UserId,
    pub session: Arc<str>,
    pub limits: Limits,
    pub progress: Option<ProgressSink>,
    pub(crate) cancel: CancellationToken,
    /// A call from another tool, which fails rather than waits for a free sandbox.
    pub(crate) inner: bool,
    pub(crate) capabilities: Arc<Capabilities>,
    pub(crate) boundaries: Arc<Boundaries>,
    /// Takes all that the call writes to files.
    pub(crate) layer: Arc<Layer>,
    pub(crate) secrets: Arc<Secrets>,
    /// Present when a provider runs the call. The gate keeps a clone, for the records of a call that it cuts short.
    pub(crate) gateway: Option<HttpGateway>,
    /// Present in a test of tools, where no request is sent.
    pub(crate) http_stand_in: Option<Arc<dyn HttpStandIn>>,
    /// Present when the call may use state.
    pub(crate) state: Option<Bucket>,
    /// Present when the call may call other tools.
    pub(crate) inner_calls: Option<Arc<dyn InnerCalls>>,
}
