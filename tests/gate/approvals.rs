use serde_json::json;

use super::{GRANTS, column, configure, ledger, ledger_workspace, pay, pending, race};
use crate::support::{Ran, Workspace, eventually};

const TWO_PEOPLE: &str =
    "[[rules]]\ntool = \"pay\"\nthen = \"ask\"\napprovers = [\"alice\", \"carol\", \"dave\"]\napprovals = 2";

fn approve_with(workspace: &Workspace, token: &str, id: &str) -> Ran {
    Ran::of(workspace.command(&["approve", id]).env("TOOLWARD_TOKEN", token))
}

#[test]
fn repeating_a_pending_call_does_not_approve_it_and_a_yes_is_spent_once() {
    let workspace = ledger_workspace("");
    let id = pending(&workspace, &[], "pay", pay("a", 5));
    assert_eq!(pending(&workspace, &[], "pay", json!({ "amount": 5, "order": "a" })), id);
    assert_ne!(pending(&workspace, &[], "pay", pay("b", 5)), id);
    let queue = workspace.run(&["approvals", "--json"]).json();
    assert_eq!(
        (&queue[0]["id"], &queue[0]["user"], &queue[0]["arguments"]),
        (&json!(id), &json!("alice"), &pay("a", 5))
    );
    assert!(ledger(&workspace).is_empty());

    workspace.run(&["approve", &id]).ok();
    workspace.call_with(&[], "pay", pay("a", 5)).ok();
    assert_ne!(pending(&workspace, &[], "pay", pay("a", 5)), id);
    workspace.run(&["approve", &id]).exits(1).says("has run");
    assert_eq!(ledger(&workspace), ["pay a 5"]);
    assert_eq!(workspace.audit(&["--status", "ok"])[0]["approvers"], json!(["alice"]));
}

#[test]
fn an_approval_covers_no_other_arguments_user_grants_or_bytes() {
    let workspace = ledger_workspace("");
    workspace.run(&["approve", &pending(&workspace, &[], "pay", pay("a", 5))]).ok();
    pending(&workspace, &[], "pay", pay("a", 6));
    pending(&workspace, &["--user", "bob"], "pay", pay("a", 5));

    workspace.set_config(&GRANTS.replace("true }", "true, exclude = [] }"));
    pending(&workspace, &[], "pay", pay("a", 5));
    configure(&workspace, "");

    let file = workspace.dir.join("tools/ledger.wasm");
    let original = std::fs::read(&file).unwrap();
    let custom_section = [0, 2, 1, b'x'];
    std::fs::write(&file, [&original[..], &custom_section].concat()).unwrap();
    pending(&workspace, &[], "pay", pay("a", 5));
    assert!(ledger(&workspace).is_empty());

    std::fs::write(&file, original).unwrap();
    workspace.call_with(&[], "pay", pay("a", 5)).ok();
}

#[test]
fn policy_is_checked_again_when_an_approved_call_runs() {
    let workspace = ledger_workspace("");
    workspace.run(&["--user", "carol", "approve", &pending(&workspace, &[], "pay", pay("a", 5))]).ok();
    configure(&workspace, "[[rules]]\ntool = \"pay\"\nthen = \"deny\"");
    workspace.call_with(&[], "pay", pay("a", 5)).exits(3);
    // Carol's yes was only a label, which does not meet a rule that names her.
    configure(&workspace, "[[rules]]\ntool = \"pay\"\nthen = \"ask\"\napprovers = [\"carol\"]");
    pending(&workspace, &[], "pay", pay("a", 5));
    assert!(ledger(&workspace).is_empty());
}

#[test]
fn a_denial_and_its_reason_go_back_to_the_caller() {
    let workspace = ledger_workspace("");
    let id = pending(&workspace, &[], "pay", pay("a", 5));
    workspace.run(&["deny", &id, "--reason", "wrong order"]).ok();
    workspace.run(&["approve", &id]).exits(1).says("was denied");
    workspace.call_with(&[], "pay", pay("a", 5)).exits(3).says("alice said no: wrong order");
    assert!(ledger(&workspace).is_empty());
}

#[test]
fn named_approvers_are_distinct_proven_and_never_the_requester() {
    let workspace = ledger_workspace(TWO_PEOPLE);
    let approver = |name| workspace.token(name, &["--approver"]);
    let (carol, revoked) = (approver("carol"), approver("dave"));
    workspace.run(&["token", "revoke", "dave"]).ok();
    let id = pending(&workspace, &[], "pay", pay("a", 5));

    workspace.run(&["--user", "carol", "approve", &id]).exits(3).says("TOOLWARD_TOKEN");
    approve_with(&workspace, &approver("alice"), &id).exits(3).says("asked for this call");
    approve_with(&workspace, &approver("erin"), &id).exits(3).says("not an approver");
    approve_with(&workspace, &workspace.token("dave", &[]), &id).exits(3).says("an agent's token");
    approve_with(&workspace, &revoked, &id).exits(3).says("revoked");
    approve_with(&workspace, &carol, &id).ok().says("still waits");
    approve_with(&workspace, &approver("carol"), &id).exits(3).says("already approved");
    assert_eq!(pending(&workspace, &[], "pay", pay("a", 5)), id);

    approve_with(&workspace, &approver("dave"), &id).ok();
    workspace.call_with(&[], "pay", pay("a", 5)).ok();
    assert_eq!(workspace.audit(&["--status", "ok"])[0]["approvers"], json!(["carol", "dave"]));
}

#[test]
fn tokens_are_recorded_and_stored_only_as_digests() {
    let workspace = Workspace::on_sqlite();
    let secret = workspace.token("carol", &["--approver"]);
    let listed = workspace.run(&["token", "list", "--json"]).ok();
    workspace.run(&["token", "revoke", listed.json()[0]["id"].as_str().unwrap()]).ok();
    assert_eq!(column(&workspace.audit(&[]), "status"), ["created", "revoked"]);
    let files = std::fs::read_dir(workspace.dir.join(".toolward")).unwrap();
    let stored: Vec<u8> = files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("carol") && !stored.contains(&secret) && !listed.stdout.contains(&secret));
}

#[test]
fn approvals_expire() {
    let workspace = ledger_workspace("[approvals]\nexpires = \"200ms\"");
    let id = pending(&workspace, &[], "pay", pay("a", 5));
    eventually("it leaves the queue", || (workspace.run(&["approvals", "--json"]).json() == json!([])).then_some(()));
    workspace.run(&["approve", &id]).exits(1).says("expired");
    assert_ne!(pending(&workspace, &[], "pay", pay("a", 5)), id);
}

#[test]
fn nobody_is_asked_about_an_invalid_call_or_in_an_unattended_job_or_past_twenty() {
    let workspace = ledger_workspace("");
    workspace.call_with(&[], "pay", json!({ "order": "a" })).exits(1);
    workspace.call_with(&["--on-ask", "deny"], "pay", pay("a", 1)).exits(3);
    assert_eq!(workspace.run(&["approvals", "--json"]).json(), json!([]));
    (0..20).for_each(|amount| drop(pending(&workspace, &[], "pay", pay("a", amount))));
    workspace.call_with(&[], "pay", pay("a", 20)).exits(3).says("20 calls waiting");
    pending(&workspace, &["--user", "bob"], "pay", pay("a", 20));
}

#[test]
fn twenty_processes_racing_for_one_approval_run_it_once() {
    let workspace = ledger_workspace("");
    workspace.run(&["approve", &pending(&workspace, &[], "pay", pay("a", 5))]).ok();
    assert_eq!(race(&workspace, 20, &["call", "pay", &pay("a", 5).to_string()]), 1);
    assert_eq!(ledger(&workspace), ["pay a 5"]);
}

#[test]
fn thirty_edits_take_one_question_which_covers_only_that_tool_and_session() {
    let workspace = Workspace::new().init().guest("ledger");
    let folder = workspace.outside("project");
    std::fs::write(folder.join("n.txt"), "at 0.").unwrap();
    let flags = |session| ["--session", session, "--write", folder.to_str().unwrap()];
    let edit =
        |n: u32| json!({ "path": "n.txt", "old_text": format!("at {n}."), "new_text": format!("at {}.", n + 1) });
    for session in ["one", "two"] {
        workspace.call_with(&flags(session), "read_file", json!({ "path": "n.txt" })).ok();
    }
    workspace.run(&["approve", "--for-session", &pending(&workspace, &flags("one"), "edit_file", edit(0))]).ok();
    (0..30).for_each(|n| drop(workspace.call_with(&flags("one"), "edit_file", edit(n)).ok()));
    assert_eq!(std::fs::read_to_string(folder.join("n.txt")).unwrap(), "at 30.");
    assert_eq!(workspace.audit(&["--status", "pending"]).len(), 1);

    pending(&workspace, &flags("two"), "edit_file", edit(30));
    pending(&workspace, &flags("one"), "write_file", json!({ "path": "n.txt", "content": "" }));
    workspace.run(&["approve", "--for-session", &pending(&workspace, &flags("one"), "pay", pay("a", 1))]).exits(3);
}
