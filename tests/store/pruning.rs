//! What `audit prune` removes beside the audit, and pruning on a full disk.

use std::process::{Command, Stdio};

use serde_json::json;

use super::with_ledger;
use crate::support::{Ran, Workspace};

/// Pays in the session, with a yes. Returns the id of the approval.
fn pay_in(workspace: &Workspace, session: &str) -> String {
    let pay = || workspace.call_with(&["--session", session], "pay", json!({ "order": session, "amount": 1 }));
    let id = pay().exits(4).json()["approval"].as_str().unwrap().to_owned();
    workspace.run(&["approve", &id]).ok();
    pay().ok();
    id
}

/// Runs the agent on a script that makes one call.
fn run(workspace: &Workspace, tool: &str, arguments: serde_json::Value) -> Ran {
    let script = json!([{ "calls": [{ "tool": tool, "arguments": arguments }] }, { "text": "Done." }]);
    workspace.write("script.json", script.to_string());
    workspace.run(&["run", "--json", "--model", "script:script.json", "Do it."])
}

#[test]
fn a_prune_takes_old_sessions_and_approvals_whole_and_leaves_what_is_newer_or_waits() {
    let workspace = with_ledger(Workspace::new());
    let old_approval = pay_in(&workspace, "old");
    pay_in(&workspace, "spanning");
    let done = run(&workspace, "repeat", json!({})).ok().json();
    let waiting = run(&workspace, "pay", json!({ "order": "w", "amount": 1 })).exits(4).json();
    workspace.call_with(&["--session", "spanning"], "reverse", json!({ "receipt": "later" })).ok();
    let boundary = workspace.audit(&["--tool", "reverse"])[0]["time"].as_str().unwrap().to_owned();

    let pruned =
        workspace.run(&["audit", "prune", "--json", "--before", &boundary, "--archive", "old.jsonl"]).ok().json();
    assert_eq!((&pruned["sessions"], &pruned["approvals"]), (&json!(2), &json!(2)));
    let sessions = workspace.run(&["sessions"]).ok().says(waiting["session"].as_str().unwrap());
    assert!(!sessions.stdout.contains(done["session"].as_str().unwrap()), "{sessions:#?}");
    workspace.run(&["approve", &old_approval]).says("there is no approval");
    assert_eq!(workspace.run(&["approvals", "--json"]).json().as_array().unwrap().len(), 1);
    assert_ne!(workspace.run(&["undo", "old"]).code, 0);
    assert!(!workspace.run(&["changes", "old"]).stdout.contains("pay old"));
    workspace.run(&["changes", "spanning"]).says("pay spanning");
    workspace.run(&["undo", "spanning"]);
    let ledger = std::fs::read_to_string(workspace.dir.join("out/ledger")).unwrap();
    assert!(ledger.contains("reverse r-spanning") && !ledger.contains("reverse r-old"), "{ledger}");
}

/// `$0` is toolward, `$1` is where the archive goes, and the store is on a disk of its own.
const FILL_THEN_PRUNE: &str = r#"
    set -eu
    cp -r .toolward ../empty-store
    mount -t tmpfs -o size=24m,mode=700 disk .toolward
    cp -r ../empty-store/. .toolward
    calls=0
    while "$0" call repeat - < large.json > /dev/null; do calls=$((calls + 1)); done
    head -c 24M /dev/zero > .toolward/rest || true
    "$0" audit --last 1
    "$0" audit prune --before 2999-01-01 --archive "$1"
    test "$(grep -c '"status":"ok"' "$1")" -eq "$calls" -a "$calls" -gt 20
    test "$(stat -c %s .toolward/store.db)" -lt 1000000
    "$0" audit verify "$1"
    "$0" call repeat
    "$0" audit verify
"#;

#[test]
#[ignore = "needs unshare and user namespaces"]
fn a_store_that_has_filled_its_disk_can_be_pruned_to_that_disk_or_another() {
    for archive in ["elsewhere.jsonl", ".toolward/same-disk.jsonl"] {
        let workspace = with_ledger(Workspace::on_sqlite());
        workspace.write("large.json", json!({ "text": "x".repeat(400_000), "times": 0 }).to_string());
        workspace.run(&["tools"]).ok();
        std::fs::remove_file(workspace.dir.join(".toolward/reserve")).ok();
        let toolward = workspace.command(&[]);
        let mut script = Command::new("unshare");
        script
            .args(["--map-root-user", "--mount", "sh", "-c", FILL_THEN_PRUNE])
            .arg(toolward.get_program())
            .arg(archive);
        script.envs(toolward.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Ran::of(script.current_dir(&workspace.dir).stdout(Stdio::piped()).stderr(Stdio::piped())).ok();
    }
}
