//! MCP both ways: `serve` on stdio and HTTP, and other servers behind the gate.

mod approvals;
mod conformance;
mod federation;
mod http;
mod official;
mod reload;
pub mod serving;
mod stdio;
mod tools;

use serde_json::Value;

use crate::support::Workspace;

/// Limits under which only cancellation ends a spinning call.
const ENDLESS: &str = "[limits]\ntime = \"1h\"\nfuel = 9_000_000_000_000_000\n";

/// How each finished call of `tool` ended, oldest first.
fn statuses(workspace: &Workspace, tool: &str) -> Vec<Value> {
    let records = workspace.audit(&[]).into_iter().filter(|record| record["tool"] == tool);
    let of_calls = |status: &Value| !["started", "approved", "rejected"].iter().any(|other| status == other);
    records.map(|mut record| record["status"].take()).filter(of_calls).collect()
}
