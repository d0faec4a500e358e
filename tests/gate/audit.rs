use serde_json::{Value, json};

use super::{column, ledger_workspace, pay, with_ledger};
use crate::support::Workspace;

fn with_five_records(workspace: Workspace) -> Workspace {
    let workspace = with_ledger(workspace, "");
    workspace.call("repeat", json!({ "text": "héllo \u{202e}" }));
    workspace.call_with(&["--user", "bob", "--session", "b"], "note", json!({ "text": "x" }));
    workspace.call("wipe", json!({}));
    workspace.call("pay", pay("a", 5));
    workspace
}

fn verify_saved(workspace: &Workspace, lines: &[String], flags: &[&str]) -> crate::support::Ran {
    workspace.write("saved.jsonl", lines.join("\r\n"));
    workspace.run(&[&["audit", "verify", "saved.jsonl"], flags].concat())
}

#[test]
fn every_call_is_recorded_with_who_what_and_how_it_ended() {
    let workspace = with_five_records(Workspace::new());
    let records = workspace.audit(&[]);
    assert_eq!(column(&records, "status"), ["ok", "started", "ok", "denied", "pending"]);
    let note = &records[2];
    let expected = json!({
        "seq": 3, "user": "bob", "session": "b", "tool": "note", "arguments": { "text": "x" },
        "version": "1.0.0", "decision": "allow", "result": "x", "call": records[1]["call"], "prev": records[1]["hash"],
    });
    expected.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&note[field], value, "{field}"));
    assert!(note["fuel"].as_u64() > Some(0) && note["duration_us"].as_u64() > Some(0));
    assert_eq!(note["digest"], workspace.run(&["tools", "--json"]).json()[0]["sha256"]);
}

#[test]
fn the_audit_filters_by_user_tool_session_status_and_time() {
    let workspace = with_five_records(Workspace::new());
    let found = |flags: &[&str]| workspace.audit(flags).iter().map(|r| r["seq"].as_i64().unwrap()).collect::<Vec<_>>();
    let fourth = workspace.audit(&[])[3]["time"].as_str().unwrap().to_owned();
    assert_eq!(found(&["--user", "alice"]), [1, 4, 5]);
    assert_eq!(found(&["--tool", "wipe"]), [4]);
    assert_eq!(found(&["--session", "b", "--status", "ok"]), [3]);
    assert_eq!(found(&["--since", &fourth]), [4, 5]);
    assert_eq!(found(&["--since", "1h", "--until", &fourth]), [1, 2, 3]);
    assert_eq!(found(&["--user", "alice", "--last", "2"]), [4, 5]);
    assert!(found(&["--until", "2001-01-01"]).is_empty() && found(&["--tool", "' OR 1=1 --"]).is_empty());
}

#[test]
fn verify_names_the_first_bad_record_of_a_saved_audit() {
    let workspace = with_five_records(Workspace::new());
    let lines: Vec<String> = workspace.run(&["audit", "--json"]).stdout.lines().map(String::from).collect();
    let edited = |edit: &dyn Fn(&mut Vec<String>)| {
        let mut lines = lines.clone();
        edit(&mut lines);
        verify_saved(&workspace, &lines, &[])
    };
    edited(&|_| {}).ok().says("5 records");
    edited(&|lines| lines[2] = lines[2].replace("\":", "\": ")).ok();
    edited(&|lines| lines[2] = lines[2].replace("bob", "eve")).exits(1).says("record 3 was changed");
    edited(&|lines| lines[2] = lines[2].replacen('{', "{\"user\":\"eve\",", 1)).exits(1).says("record 3 ");
    edited(&|lines| drop(lines.remove(1))).exits(1).says("record 2 is missing");
    edited(&|lines| drop(lines.remove(0))).exits(1).says("record 1 is missing");
    edited(&|lines| lines.swap(2, 3)).exits(1).says("record 3 ");
    edited(&|lines| lines[4].truncate(50)).exits(1).says("record 5 ");
}

#[test]
fn a_saved_head_shows_a_cut_tail_and_a_log_rewritten_whole() {
    let workspace = with_five_records(Workspace::new());
    let head = workspace.run(&["audit", "verify", "--json"]).ok().json()["head"].as_str().unwrap().to_owned();
    let cut: Vec<String> = workspace.audit(&[])[..4].iter().map(Value::to_string).collect();
    verify_saved(&workspace, &cut, &[]).ok();
    verify_saved(&workspace, &cut, &["--head", &head]).exits(1).says("no record has the saved head");
    with_five_records(Workspace::new()).run(&["audit", "verify", "--head", &head]).exits(1);
    workspace.call("repeat", json!({}));
    workspace.run(&["audit", "verify", "--head", &head]).ok();
}

#[test]
fn a_tampered_store_fails_to_verify_and_cannot_be_pruned_clean() {
    for (tampering, verdict) in [
        ("UPDATE audit SET line = replace(line, 'bob', 'eve') WHERE seq = 3", "record 3 was changed"),
        ("DELETE FROM audit WHERE seq <= 2", "record 2 is missing"),
    ] {
        let workspace = with_five_records(Workspace::on_sqlite());
        rusqlite::Connection::open(workspace.dir.join(".toolward/store.db")).unwrap().execute(tampering, []).unwrap();
        workspace.run(&["audit", "verify"]).exits(1).says(verdict);
        workspace.run(&["audit", "prune", "--before", "2999-01-01", "--archive", "old"]).exits(1).says(verdict);
    }
}

#[test]
fn what_remains_after_a_prune_verifies_and_so_do_the_archives() {
    let workspace = with_five_records(Workspace::new());
    let before = workspace.audit(&[]);
    let prune = |time: &str, file| workspace.run(&["audit", "prune", "--before", time, "--archive", file]);
    prune(before[3]["time"].as_str().unwrap(), "first").ok();
    assert_eq!(column(&workspace.audit(&[]), "status"), ["denied", "pending", "pruned"]);
    workspace.run(&["audit", "verify"]).ok();
    workspace.run(&["audit", "verify", "first"]).ok().says("3 records");

    prune("2999-01-01", "first").exits(1).says("nothing was pruned");
    prune("2999-01-01", "second").ok();
    workspace.run(&["audit", "verify", "second", "--after", before[2]["hash"].as_str().unwrap()]).ok();
    workspace.call("repeat", json!({}));
    workspace.run(&["audit", "verify"]).ok().says("2 records");
}

#[test]
fn a_secret_in_the_arguments_or_the_result_is_not_recorded() {
    let workspace = ledger_workspace("");
    workspace.write(".env", "OPENAI_API_KEY=sk-not-a-real-key-0123");
    let secret = "sk-not-a-real-key-0123";
    let shown = [
        workspace.call_with(&[], "repeat", json!({ "text": secret })).ok(),
        workspace.call_with(&[], "mirror", json!({ "count": secret })).exits(1),
        workspace.call_with(&[], "pay", pay(secret, 1)).exits(4),
        workspace.run(&["call", secret]).exits(1),
        workspace.run(&["audit", "--json"]).ok(),
        workspace.run(&["approvals", "--json"]).ok(),
    ];
    assert!(!format!("{shown:?}").contains(secret), "{shown:#?}");
}
