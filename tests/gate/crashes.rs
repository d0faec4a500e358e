use std::{collections::BTreeSet, time::Instant};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

use super::{column, ledger, ledger_workspace, pay, pending, with_ledger};
use crate::support::{Ran, Workspace, eventually};

fn start_slow_note(workspace: &Workspace) -> std::process::Child {
    let child = workspace.command(&["call", "note", r#"{"text": "slow", "wait_ms": 600000}"#]).spawn().unwrap();
    eventually("the call has begun to write", || workspace.dir.join(".toolward/changes/drafts").exists().then_some(()));
    child
}

#[test]
fn a_call_whose_host_was_killed_shows_as_unknown() {
    let workspace = ledger_workspace("[limits]\ntime = \"10m\"");
    let mut child = start_slow_note(&workspace);
    assert_eq!(column(&workspace.audit(&[]), "status"), ["started"]);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(column(&workspace.audit(&[]), "status"), ["started", "unknown"]);
    assert!(ledger(&workspace).is_empty());
}

#[test]
fn ctrl_c_ends_a_call_as_cancelled() {
    let workspace = ledger_workspace("[limits]\ntime = \"10m\"");
    let child = start_slow_note(&workspace);
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
    Ran::wait(child).exits(1).says("cancelled");
    assert_eq!(column(&workspace.audit(&[]), "status"), ["started", "cancelled"]);
}

/// `TOOLWARD_TEST_KILLS=200` makes the long run.
#[test]
fn killing_the_host_at_random_moments_loses_and_repeats_nothing() {
    let kills: i64 = std::env::var("TOOLWARD_TEST_KILLS").map_or(25, |count| count.parse().unwrap());
    let workspace = ledger_workspace("[tools.pay]\nrate = \"unlimited\"");
    let mut random = StdRng::seed_from_u64(4);
    workspace.call("repeat", json!({}));
    for round in 0..kills {
        let (arguments, began) = (pay("order", round), Instant::now());
        let id = pending(&workspace, &[], "pay", arguments.clone());
        let lifetime = began.elapsed();
        workspace.run(&["approve", &id]).ok();
        let mut child = workspace.command(&["call", "pay", &arguments.to_string()]).spawn().unwrap();
        std::thread::sleep(lifetime.mul_f64(random.random_range(0.4..1.5)));
        child.kill().and_then(|()| child.wait()).unwrap();
        // The approval is either unspent, and runs now, or was spent together with an intent.
        workspace.call_with(&["--on-ask", "deny"], "pay", arguments);
    }

    let records = workspace.audit(&["--tool", "pay"]);
    let rounds_that = |status: &str| -> Vec<i64> {
        records.iter().filter(|r| r["status"] == status).map(|r| r["arguments"]["amount"].as_i64().unwrap()).collect()
    };
    assert_eq!(rounds_that("started"), Vec::from_iter(0..kills), "each approval starts one call");
    let (ok, unknown) = (rounds_that("ok"), rounds_that("unknown"));
    assert_eq!(ok.len() + unknown.len(), kills as usize);
    let effects: Vec<i64> = ledger(&workspace).iter().map(|line| line["pay order ".len()..].parse().unwrap()).collect();
    assert_eq!(effects.iter().collect::<BTreeSet<_>>().len(), effects.len(), "no effect happens twice");
    assert!(ok.iter().all(|round| effects.contains(round)));
    workspace.run(&["audit", "verify"]).ok();
    println!("{kills} kills: {} calls were cut off between intent and outcome", unknown.len());
}

#[test]
fn a_locked_store_denies_until_it_is_free() {
    let workspace = with_ledger(Workspace::on_sqlite(), "");
    workspace.call_with(&[], "repeat", json!({})).ok();
    let holder = rusqlite::Connection::open(workspace.dir.join(".toolward/store.db")).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let calls = [["call", "note", r#"{"text": "x"}"#], ["call", "repeat", r#"{"text": "result"}"#]];
    for child in calls.map(|call| workspace.command(&call).spawn().unwrap()) {
        assert_eq!(Ran::wait(child).exits(3).says("locked").stdout, "");
    }
    assert!(ledger(&workspace).is_empty());
    drop(holder);
    workspace.run(&calls[0]).ok();
}

#[test]
fn a_store_that_cannot_grow_denies() {
    let workspace = with_ledger(Workspace::on_sqlite(), "");
    workspace.call_with(&[], "repeat", json!({})).ok();
    // A limit on the size of files stands in for a full disk; the ledger is far below it.
    let call = workspace.command(&[]);
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 1024; exec \"$0\" call note -"]).arg(call.get_program());
    limited.envs(call.get_envs().filter_map(|(name, value)| Some((name, value?))));
    limited.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
    Ran::fed(&mut limited, json!({ "text": "x", "author": "y".repeat(2 << 20) }).to_string()).exits(3).says("store");
    assert!(ledger(&workspace).is_empty());
    workspace.run(&["audit", "verify"]).ok();
}

#[test]
fn a_damaged_or_newer_store_denies_and_is_left_alone() {
    let workspace = with_ledger(Workspace::on_sqlite(), "");
    workspace.call_with(&[], "repeat", json!({})).ok();
    let store = rusqlite::Connection::open(workspace.dir.join(".toolward/store.db")).unwrap();
    store.execute("INSERT INTO store_format VALUES (99)", []).unwrap();
    drop(store);
    workspace.call_with(&[], "note", json!({ "text": "x" })).exits(3).says("upgrade");
    std::fs::remove_dir_all(workspace.dir.join(".toolward")).unwrap();
    let file = workspace.write(".toolward/store.db", "not a database");
    workspace.call_with(&["--session", "one"], "note", json!({ "text": "x" })).exits(3).says("not a database");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "not a database");
    assert!(ledger(&workspace).is_empty());
}
