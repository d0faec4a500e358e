//! The gate and the store, seen from the command line. Effects are counted in the ledger that the tools write.

mod approvals;
mod arguments;
mod audit;
mod budgets;
mod catalog;
mod configuration;
mod crashes;
mod library;
mod paths;
mod policy;
mod prompt;
mod questions;
mod records;
mod suspending;
mod trust;
mod undo;

use serde_json::{Value, json};

use crate::support::{Ran, Workspace};

const GRANTS: &str = "[components.ledger]\nfiles = [{ path = \"out\", write = true }]\nstate = \"shared\"\n";

/// `config` comes first, so that it may set top-level keys.
fn configure(workspace: &Workspace, config: &str) {
    workspace.set_config(&format!("{config}\n{GRANTS}"));
}

fn with_ledger(workspace: Workspace, config: &str) -> Workspace {
    workspace.write("out/ledger", "");
    configure(&workspace, config);
    workspace.guest("ledger")
}

fn ledger_workspace(config: &str) -> Workspace {
    with_ledger(Workspace::new(), config)
}

fn ledger(workspace: &Workspace) -> Vec<String> {
    std::fs::read_to_string(workspace.dir.join("out/ledger")).unwrap().lines().map(String::from).collect()
}

fn pay(order: &str, amount: i64) -> Value {
    json!({ "order": order, "amount": amount })
}

/// Makes a call that must wait, and returns its approval's id.
#[track_caller]
fn pending(workspace: &Workspace, flags: &[&str], tool: &str, arguments: Value) -> String {
    workspace.call_with(flags, tool, arguments).exits(4).json()["approval"].as_str().unwrap().to_owned()
}

/// Starts the same command in `count` processes at once, and returns how many succeeded.
fn race(workspace: &Workspace, count: usize, args: &[&str]) -> usize {
    let children: Vec<_> = (0..count).map(|_| workspace.command(args).spawn().unwrap()).collect();
    let ended: Vec<Ran> = children.into_iter().map(Ran::wait).collect();
    assert!(ended.iter().all(|ran| !ran.stderr.contains("store")), "{ended:#?}");
    ended.iter().filter(|ran| ran.code == 0).count()
}

fn column<'a>(records: &'a [Value], field: &str) -> Vec<&'a str> {
    records.iter().map(|record| record[field].as_str().unwrap()).collect()
}
