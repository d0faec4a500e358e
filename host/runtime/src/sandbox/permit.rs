//! The proof that one call has passed the gate.

use std::sync::Arc;

use futures::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use toolward_policy::{Capabilities, UserId, config::Limits};

use crate::{
    call::{Outcome, ProgressSink, Secrets},
    sandbox::capabilities::Boundaries,
    store::Bucket,
};

/// A running call's way back into the gate: a tool's name, its arguments, and what the outer call has yet to spend.
pub(crate) type CallInner = Arc<dyn Fn(String, String, Limits) -> BoxFuture<'static, Outcome> + Send + Sync>;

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
    pub(crate) secrets: Arc<Secrets>,
    /// Present when the call may use state.
    pub(crate) state: Option<Bucket>,
    /// Present when the call may call other tools.
    pub(crate) call_inner: Option<CallInner>,
}
