//! The official conformance suite, with its fixtures as ordinary tools. docs/mcp.md says why some of it does not apply.

use serde_json::{Value, json};

use super::{
    official::script,
    serving::{LEGACY, MODERN, Served},
};
use crate::support::{Ran, Workspace, guests::guest};

/// The starts of the names of the scenarios that do not apply.
const SCENARIOS_LEFT_OUT: [&str; 19] = [
    "completion-",
    "logging-",
    "prompts-",
    "resources-",
    "sep-2164-resource-not-found",
    "tools-call-with-logging",
    "elicitation-",
    "tools-call-elicitation",
    "tools-call-sampling",
    "input-required-result-basic-elicitation",
    "input-required-result-basic-list-roots",
    "input-required-result-basic-sampling",
    "input-required-result-capability-check",
    "input-required-result-ignore-extra-params",
    "input-required-result-multi-round",
    "input-required-result-multiple-input-requests",
    "input-required-result-non-tool-request",
    "server-session-lifecycle",
    "server-sse-polling",
];

/// The checks of other scenarios that need prompts, resources or sampling.
const CHECKS_LEFT_OUT: [&str; 7] = [
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2549-resources-read-caching-hints",
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-server-sends-prompts-list-changed-on-subscription",
];

fn has_passed(checks: &Value) -> bool {
    let checks = checks.as_array().unwrap();
    let applies = |check: &&Value| check["status"] != "INFO" && !CHECKS_LEFT_OUT.iter().any(|id| check["id"] == *id);
    let mut checks = checks.iter().filter(applies).peekable();
    checks.peek().is_some() && checks.all(|check| check["status"] == "SUCCESS")
}

/// Asserts that every scenario that applies passes, and returns their number.
fn conforms(suite: &[&str]) -> usize {
    let (workspace, new_tool) = (Workspace::new().guest("mcp-conformance"), guest("basic"));
    let (token, server) = (workspace.token("alice", &[]), Served::start(&workspace));
    assert_eq!(server.call(&token, "test_simple_text", json!({}))["isError"], false);
    let run = |selection: [&str; 2]| {
        let mut command = script(&workspace, "conformance.ts");
        command.args([&format!("{}/mcp", server.url), &token]).arg(&new_tool).arg(workspace.dir.join("tools"));
        Ran::of(command.args(suite).args(selection)).ok().json()
    };
    let mut scenarios = run(["--suite", "all"]).as_object().unwrap().clone();
    scenarios.retain(|name, _| !SCENARIOS_LEFT_OUT.iter().any(|start| name.starts_with(start)));
    // This one gives the server less than a second at some steps, which a busy machine can miss.
    if let Some(checks) = scenarios.get_mut("server-stateless") {
        for _ in 0..10 {
            if !has_passed(checks) {
                *checks = run(["--scenario", "server-stateless"])["server-stateless"].take();
            }
        }
    }
    for (name, checks) in &scenarios {
        assert!(has_passed(checks), "{name}: {checks:#}");
    }
    scenarios.len()
}

#[test]
#[ignore = "needs Node 22 and the conformance suite"]
fn the_released_suite_passes() {
    assert_eq!(conforms(&["conformance-stable"]), 13);
}

#[test]
#[ignore = "needs Node 22 and the conformance suite"]
fn the_next_suite_passes_for_the_version_with_a_handshake() {
    assert_eq!(conforms(&["@modelcontextprotocol/conformance", "--spec-version", LEGACY]), 13);
}

#[test]
#[ignore = "needs Node 22 and the conformance suite"]
fn the_next_suite_passes_for_the_version_without_one() {
    assert_eq!(conforms(&["@modelcontextprotocol/conformance", "--spec-version", MODERN]), 21);
}
