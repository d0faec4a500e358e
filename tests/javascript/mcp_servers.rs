//! Servers written with the official TypeScript SDK, which build as they are.

use std::sync::LazyLock;

use serde_json::json;

use super::{BuiltProject, assert_fails_with, listed};
use crate::support::{Workspace, mirror::Mirror};

static TICKETS: LazyLock<BuiltProject> = LazyLock::new(|| BuiltProject::new("server"));

fn tickets_at(server: &str, grants: &str) -> Workspace {
    TICKETS.workspace(&format!("[components.server]\nenv = {{ TICKETS_URL = \"{server}\" }}\n{grants}"))
}

#[test]
#[ignore = "needs Node.js with npm"]
fn a_tools_risk_is_what_it_declares_or_else_high_unless_it_only_reads() {
    let workspace = TICKETS.workspace("");
    let risks = ["get_ticket", "close_ticket", "logo"].map(|name| listed(&workspace, name)["risk"].clone());
    assert_eq!(risks, ["safe", "low", "high"]);
    assert_eq!(listed(&workspace, "get_ticket")["input_schema"]["properties"]["id"]["description"], "Its number.");
}

#[test]
#[ignore = "needs Node.js with npm"]
fn a_variable_that_the_top_level_reads_has_its_granted_value() {
    let mirror = Mirror::start();
    for server in &mirror.addresses {
        let got = mirror.call(&tickets_at(server, &mirror.grants("server")), "get_ticket", json!({"id": 7}));
        assert_eq!(got["structured"], json!({"seen": ["GET", "/api/tickets/7"]}), "{got}");
        let refused = mirror.call(&tickets_at(server, ""), "get_ticket", json!({"id": 7}));
        assert_fails_with(&refused, &format!("not permitted: this tool may not GET {server}/api/tickets/7"));
    }
    let unset = TICKETS.workspace("").call("close_ticket", json!({}));
    assert_fails_with(&unset, "it does not start without TICKETS_URL");
}

#[test]
#[ignore = "needs Node.js with npm"]
fn results_errors_and_crashes_come_through_the_sdk() {
    let workspace = tickets_at("unused", "[tools.logo]\nrisk = \"safe\"");
    assert_eq!(workspace.call("close_ticket", json!({}))["text"], "reason: done");
    assert_eq!(workspace.call("close_ticket", json!({"reason": 5}))["status"], "invalid");
    assert_fails_with(&workspace.call("close_ticket", json!({"reason": "refuse"})), "reason: refuse");
    workspace.call_with(&[], "close_ticket", json!({"reason": "crash"})).exits(1).says("at src/index.ts:35");
    assert_eq!(workspace.call("logo", json!({}))["text"], "[image/png, 5 bytes]");
}

#[test]
#[ignore = "needs Node.js with npm"]
fn a_server_of_the_sdks_second_version_builds_too() {
    assert_eq!(BuiltProject::new("server-v2").workspace("").call("add", json!({"a": 2, "b": 3}))["text"], "5");
}
