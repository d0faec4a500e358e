//! Tools that another MCP server runs. They pass the gate, but have no sandbox.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use toolward_policy::config::Server;

use crate::{
    call::{Failure, Output, ToolInfo},
    sandbox::Permit,
};

/// The embedder's MCP client, which keeps the protocol out of this crate.
pub trait Federation: Send + Sync {
    /// Each server's tools, or why it is unavailable. Called on every load with all the servers that
    /// are configured, so a connection to any other can end.
    fn list<'a>(
        &'a self,
        servers: &'a BTreeMap<String, Server>,
    ) -> BoxFuture<'a, BTreeMap<String, Result<Vec<ToolInfo>, String>>>;

    /// Calls a tool of the server named `permit.source`. Dropping the future cancels the call.
    ///
    /// `server` and `tool` are as the gate decided on them, which a later `list` must not change.
    fn call<'a>(
        &'a self,
        server: &'a Server,
        tool: &'a ToolInfo,
        permit: Permit,
    ) -> BoxFuture<'a, Result<Output, Failure>>;

    fn close(&self) -> BoxFuture<'_, ()>;
}
