use serde_json::json;

use super::{ledger, ledger_workspace, pay, race};
use crate::support::eventually;

#[test]
fn twenty_processes_racing_for_a_cap_of_five_run_five_times() {
    for cap in ["max_calls = 5", "rate = \"5/hour\"", "total = { of = \"1\", max = 5 }"] {
        let workspace = ledger_workspace(&format!("autonomy = \"autonomous\"\n[tools.note]\n{cap}"));
        assert_eq!(race(&workspace, 20, &["call", "--session", "one", "note", r#"{"text": "x"}"#]), 5, "{cap}");
        assert_eq!(ledger(&workspace).len(), 5, "{cap}");
    }
}

#[test]
fn max_calls_is_for_one_task_and_a_rate_for_one_user() {
    let workspace = ledger_workspace("[tools.repeat]\nmax_calls = 1\nrate = \"2/hour\"");
    let call = |flags: &[&str]| workspace.call_with(flags, "repeat", json!({}));
    call(&["--session", "one"]).ok();
    call(&["--session", "one"]).exits(3).says("max_calls of 1");
    call(&["--session", "two"]).ok();
    call(&["--session", "three"]).exits(3).says("rate of 2 calls in 1h").says("frees up in");
    workspace.run(&["explain", "repeat", "{}"]).ok().says("deny: repeat has reached its rate");
    call(&["--user", "bob"]).ok();
}

#[test]
fn a_rate_frees_up_as_its_window_moves() {
    let workspace = ledger_workspace("[tools.repeat]\nrate = \"1/300ms\"");
    for _ in 0..3 {
        eventually("a call fits", || (workspace.call("repeat", json!({}))["status"] == "ok").then_some(()));
    }
    assert_eq!(workspace.audit(&["--status", "ok"]).len(), 3);
}

#[test]
fn a_large_payment_cannot_be_split_among_calls_or_users() {
    let total = "total = { of = \"args.amount\", by = \"args.order\", max = 100, per = \"day\" }";
    let workspace = ledger_workspace(&format!("autonomy = \"autonomous\"\n[tools.pay]\n{total}"));
    workspace.call_with(&[], "pay", json!({ "order": "a", "amount": 99.7 })).ok();
    workspace.call_with(&["--user", "bob"], "pay", pay("a", 1)).exits(3).says("past 100");
    workspace.call_with(&[], "pay", pay("a", -50)).exits(3).says("zero or more");
    workspace.call_with(&[], "pay", json!({ "order": "b", "amount": 1e300 })).exits(3);
    workspace.call_with(&[], "pay", json!({ "order": "a", "amount": 0.3 })).ok();
    workspace.call_with(&[], "pay", pay("b", 100)).ok();
    assert_eq!(ledger(&workspace), ["pay a 99.7", "pay a 0.3", "pay b 100"]);
}

#[test]
fn processes_that_write_one_state_take_turns_and_lose_no_update() {
    let workspace = ledger_workspace("");
    assert_eq!(race(&workspace, 20, &["call", "count"]), 20);
    assert_eq!(workspace.call("count", json!({}))["text"], "21");
    assert_eq!(workspace.audit(&["--status", "started"]).len(), 21);
}
