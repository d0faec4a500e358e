//! Compares what a call did with what its test expects.

use std::fs;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use toolward_policy::{Decision, text::clip};
use toolward_runtime::{Outcome, Status};

use super::{file::TestCall, folders::ScratchFolders, network::SeenRequest};

const MAX_SHOWN_BYTES: usize = 1000;

/// One line for each expectation that was not met. The lines quote the tool, so they are untrusted text.
pub fn find(
    call: &TestCall,
    decision: &Decision,
    outcome: &Outcome,
    requests: &[SeenRequest],
    folders: &ScratchFolders,
) -> Result<Vec<String>> {
    let mut misses = Vec::new();
    let text = outcome.text();
    if let Some(expected) = call.decision.filter(|expected| *expected != decision.kind()) {
        let (Decision::Allow { reason, .. }
        | Decision::Ask(toolward_policy::Ask { reason, .. })
        | Decision::Deny { reason, .. }) = decision;
        misses.push(format!("{}: {reason}", differs("decision", expected, decision.kind())));
    }
    if let Some(expected) = call.rule.as_ref().filter(|expected| decision.rule() != Some(expected)) {
        misses.push(differs("rule", expected, decision.rule()));
    }
    if let Some(expected) = expected_status(call).filter(|expected| *expected != outcome.status) {
        misses.push(format!("{}: {}", differs("status", expected, outcome.status), clip(&text, MAX_SHOWN_BYTES)));
    }
    if let Some(expected) = call.text.as_ref().filter(|expected| **expected != text) {
        misses.push(differs("text", expected, &text));
    }
    for part in call.contains.iter().filter(|part| !text.contains(*part)) {
        misses.push(format!("contains: {} is not in {}", shown(part), shown(&text)));
    }
    let structured = outcome.structured.as_ref().unwrap_or(&Value::Null);
    if let Some(expected) = call.structured.as_ref().filter(|expected| !fits(expected, structured)) {
        misses.push(differs("structured", expected, structured));
    }
    let lines: Vec<String> = requests.iter().map(|request| request.line.clone()).collect();
    if let Some(expected) = call.requests.as_ref().filter(|expected| **expected != lines) {
        misses.push(differs("requests", expected, &lines));
    }
    for (path, expected) in &call.files {
        let found = fs::read(folders.file(path)?).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        if found.as_ref() != Some(expected) {
            misses.push(differs(path, expected, found));
        }
    }
    if !misses.is_empty() {
        let unanswered = requests.iter().filter(|request| !request.is_answered);
        misses.extend(unanswered.map(|request| format!("no [[http]] answers {}", request.line)));
    }
    Ok(misses)
}

/// A call must succeed, unless its test says otherwise or is only about the decision.
fn expected_status(call: &TestCall) -> Option<Status> {
    let is_about_decision = call.decision.is_some() || call.rule.is_some();
    call.status.or((!is_about_decision).then_some(Status::Ok))
}

/// An object may have more fields than the test names.
fn fits(expected: &Value, found: &Value) -> bool {
    match (expected, found) {
        (Value::Object(expected), Value::Object(found)) => {
            expected.iter().all(|(key, expected)| found.get(key).is_some_and(|found| fits(expected, found)))
        }
        (Value::Array(expected), Value::Array(found)) => {
            expected.len() == found.len() && expected.iter().zip(found).all(|(expected, found)| fits(expected, found))
        }
        (Value::Number(expected), Value::Number(found)) if expected.is_f64() || found.is_f64() => {
            expected.as_f64() == found.as_f64()
        }
        _ => expected == found,
    }
}

fn differs(what: &str, expected: impl Serialize, found: impl Serialize) -> String {
    format!("{what}: expected {}, got {}", shown(expected), shown(found))
}

fn shown(value: impl Serialize) -> String {
    match serde_json::to_value(value).unwrap_or_default() {
        Value::Null => "none".to_owned(),
        value => clip(&value.to_string(), MAX_SHOWN_BYTES),
    }
}
