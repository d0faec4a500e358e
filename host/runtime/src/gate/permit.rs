//! The proof that one call has passed the gate.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use toolward_policy::{Capabilities, UserId, config::Limits};

use super::{Nested, ProgressSink};
use crate::{
    capabilities::{Boundaries, Secrets},
    store::Bucket,
};

/// Running a tool uses up a permit, and only the gate can make one.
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
    pub(crate) nested: Option<Nested>,
    pub(super) _sealed: (),
}
