//! The sandbox and its capabilities, against hostile tools.

mod composite;
mod file_grants;
mod files;
mod http;
mod kinds;
mod limits;
mod loading;
mod modules;
mod pool;
mod secrets;
pub mod server;
mod state;

use serde_json::Value;

use crate::support::Workspace;

/// A workspace that asks nobody and counts no calls, so that only the sandbox stands in a tool's way.
fn unguarded(guests: &[&str], config: &str) -> Workspace {
    let workspace = guests.iter().fold(Workspace::new(), |workspace, name| workspace.guest(name));
    workspace.config(&format!("autonomy = \"autonomous\"\n{config}"))
}

/// Asserts a call's status, and returns its text.
#[track_caller]
fn text_of<'a>(result: &'a Value, status: &str) -> &'a str {
    assert_eq!(result["status"], status, "{result:#}");
    result["text"].as_str().unwrap()
}

#[track_caller]
fn assert_ends(result: &Value, status: &str, words: &str) {
    assert!(text_of(result, status).contains(words), "{words:?} is not in {result:#}");
}

#[track_caller]
fn assert_not_permitted(result: &Value) {
    assert_ends(result, "failed", "not permitted");
}

#[track_caller]
fn assert_limit(result: &Value, limit: &str) {
    assert_ends(result, "limit", limit);
    assert_eq!(result["limit"], limit);
}
