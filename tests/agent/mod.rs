//! `run`, `chat` and `sessions`, with scripts, strict mocks of each provider, and a real model where there is one.

mod budgets;
mod healing;
pub mod mock;
mod providers;
mod quirks;
mod real_model;
mod resuming;
mod running;
mod schemas;
mod surroundings;
mod terminal;
mod tool_server;
mod unattended;

use std::{fs, process::Command};

use mock::{KEY, Mock};
use serde_json::{Value, json};

use crate::support::{Ran, Workspace, eventually};

/// A workspace with the tools of tests/guests/errands, in which `mark` runs unasked.
fn errands(config: &str) -> Workspace {
    let workspace = Workspace::new().guest("errands");
    workspace.write("out/marks", "");
    configure(&workspace, config);
    workspace
}

fn configure(workspace: &Workspace, config: &str) {
    let grant = "[components.errands]\nfiles = [{ path = 'out', at = '/out', write = true }]";
    workspace.set_config(&format!("{config}\n{grant}\n[[rules]]\ntool = 'mark'\nthen = 'allow'"));
}

fn marks(workspace: &Workspace) -> Vec<String> {
    fs::read_to_string(workspace.dir.join("out/marks")).unwrap().lines().map(String::from).collect()
}

/// The `text` of each call with effects that has started, whether or not it has ended.
fn started(workspace: &Workspace) -> Vec<String> {
    let intents = workspace.audit(&[]).into_iter().filter(|record| record["status"] == "started");
    intents.map(|record| record["arguments"]["text"].as_str().unwrap().to_owned()).collect()
}

fn await_start(workspace: &Workspace, text: &str) {
    eventually("the tool has started", || started(workspace).contains(&text.to_owned()).then_some(()));
}

/// A turn that calls each tool with its `text`.
fn turn(calls: &[(&str, &str)]) -> Value {
    json!({"calls": calls.iter().map(|(tool, text)| json!({"tool": tool, "arguments": {"text": text}})).collect::<Value>()})
}

/// A turn that leaves a mark and then waits for a file named `until` in `out`.
fn waiting(text: &str, until: &str) -> Value {
    json!({"calls": [{"tool": "mark", "arguments": {"text": text, "until": until}}]})
}

/// Writes a script of these turns, which then answers with the last result, and returns its `--model` flag.
fn script(workspace: &Workspace, turns: &[Value]) -> String {
    let turns: Value = turns.iter().cloned().chain([json!({"text": "{{result}}"})]).collect();
    format!("--model=script:{}", workspace.write("script.json", turns.to_string()).display())
}

fn scripted(workspace: &Workspace, turns: &[Value]) -> Command {
    workspace.command(&["run", "--json", "a task", &script(workspace, turns)])
}

fn run(workspace: &Workspace, turns: &[Value]) -> Ran {
    Ran::of(&mut scripted(workspace, turns))
}

fn resume(workspace: &Workspace, report: &Value) -> Command {
    workspace.command(&["run", "--json", "--resume", report["session"].as_str().unwrap()])
}

/// `run --json` against a mock, with its key in the provider's variable.
pub fn served(workspace: &Workspace, mock: &Mock) -> Command {
    let mut command = workspace.command(&["run", "--json", "a task", "--base-url", &mock.url]);
    command.args(["--model", &mock.wire.model()]).env(mock.wire.names().1, KEY);
    command
}

/// What the model was told of each call in a session.
fn results(workspace: &Workspace, report: &Value) -> Vec<String> {
    let entries = workspace.run(&["sessions", "--json", report["session"].as_str().unwrap()]).ok().json();
    let results = entries.as_array().unwrap().iter().filter(|entry| entry["type"] == "result");
    results.map(|entry| entry["text"].as_str().unwrap().to_owned()).collect()
}

/// Each audit record's tool and status, without those of intents.
fn audited(workspace: &Workspace) -> Vec<String> {
    let records = workspace.audit(&[]).into_iter().filter(|record| record["status"] != "started");
    records.filter_map(|record| Some(format!("{} {}", record["tool"].as_str()?, record["status"].as_str()?))).collect()
}

fn signal(child: &std::process::Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
