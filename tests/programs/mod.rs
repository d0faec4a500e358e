//! Servers and commands as confined programs, other servers' quirks, `import` and `login`.

#![cfg(target_os = "linux")]

mod commands;
mod confinement;
mod import;
mod network;
mod packages;
mod quirks;

use serde_json::{Value, json};

use crate::support::Workspace;

const AUTONOMOUS: &str = "autonomy = \"autonomous\"\n";
/// The system's own, since a version manager's shim is slow to start.
const PYTHON: &str = "/usr/bin/python3";
const PROBE: &str = include_str!("servers/probe.py");

/// A workspace whose server `probe` runs whatever it is sent. `more` continues the server's section.
fn probing(more: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("probe.py", PROBE);
    workspace.config(&format!("{AUTONOMOUS}[servers.probe]\ncommand = [\"{PYTHON}\", \"probe.py\"]\n{more}"))
}

#[track_caller]
fn shell(workspace: &Workspace, line: &str) -> Value {
    workspace.call("shell", json!({ "sh": line }))
}

#[track_caller]
fn risks(workspace: &Workspace, tools: &[&str]) -> Vec<Value> {
    let ran = workspace.run(&["tools", "--json"]);
    let listed = ran.json();
    let find = |name: &&str| listed.as_array().unwrap().iter().find(|tool| tool["name"] == *name);
    tools.iter().map(|name| find(name).unwrap_or_else(|| panic!("no {name}: {}", ran.stderr))["risk"].clone()).collect()
}

#[track_caller]
fn assert_says(result: &Value, status: &str, text: &str) {
    assert!(result["status"] == status && result["text"].as_str().unwrap().contains(text), "{text:?}: {result:#}");
}

/// Whether any process on the machine has this word among its arguments.
fn is_running(word: &str) -> bool {
    let commands =
        std::fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| std::fs::read(entry.path().join("cmdline")));
    commands.into_iter().any(|command| command.split(|byte| *byte == 0).any(|own| own == word.as_bytes()))
}

/// A number of seconds to sleep for that no other test's process has.
fn unique_seconds() -> String {
    format!("600.{}", rand::random::<u32>())
}
