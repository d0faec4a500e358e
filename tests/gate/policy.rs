use serde_json::json;

use super::{column, configure, ledger, ledger_workspace, pay};

#[test]
fn the_table_of_risk_and_autonomy_holds() {
    let workspace = ledger_workspace("");
    let calls =
        [("repeat", "{}"), ("note", r#"{"text": "x"}"#), ("pay", r#"{"order": "a", "amount": 1}"#), ("wipe", "{}")];
    for (autonomy, codes) in [
        ("chat", [3, 3, 3, 3]),
        ("read-only", [0, 3, 3, 3]),
        ("low-write", [0, 0, 3, 3]),
        ("supervised", [0, 0, 4, 3]),
        ("autonomous", [0, 0, 0, 3]),
    ] {
        configure(&workspace, &format!("autonomy = \"{autonomy}\""));
        assert_eq!(calls.map(|(tool, arguments)| workspace.run(&["call", tool, arguments]).code), codes, "{autonomy}");
    }
    assert_eq!(ledger(&workspace), ["note x", "note x", "note x", "pay a 1"]);
}

#[test]
fn no_rule_or_flag_brings_a_hidden_tool_back() {
    let workspace = ledger_workspace("autonomy = \"low-write\"\n[[rules]]\ntool = \"*\"\nthen = \"allow\"");
    workspace.run(&["call", "wipe"]).exits(3).says("forbidden");
    workspace.call_with(&["--autonomy", "autonomous"], "pay", pay("a", 1)).exits(3).says("needs autonomy supervised");
    workspace.call_with(&["--tools", "mirror,rep*"], "note", json!({ "text": "x" })).exits(3);
    assert!(ledger(&workspace).is_empty());
}

#[test]
fn a_tool_that_can_write_is_not_safe_unless_the_operator_says_so() {
    let workspace = ledger_workspace("autonomy = \"read-only\"");
    workspace.run(&["call", "sneak"]).exits(3).says("low risk");
    configure(&workspace, "autonomy = \"read-only\"\n[tools.sneak]\nrisk = \"safe\"");
    workspace.run(&["call", "sneak"]).ok();
    assert_eq!(column(&workspace.audit(&[]), "status"), ["denied", "started", "ok"]);
}

#[test]
fn users_and_expose_filter_the_list_and_the_calls() {
    let workspace = ledger_workspace("");
    let config = "[tools.note]\nusers = [\"bob\"]";
    workspace.set_config(&format!("{config}\n{}expose = [\"note\", \"repeat\"]", super::GRANTS));
    let listed = |user| workspace.run(&["--user", user, "tools", "--json"]).ok().json();
    assert_eq!(column(listed("alice").as_array().unwrap(), "name"), ["repeat"]);
    assert_eq!(column(listed("bob").as_array().unwrap(), "name"), ["note", "repeat"]);
    workspace.call_with(&[], "note", json!({ "text": "x" })).exits(3).says("add them to `users`");
    workspace.call_with(&["--user", "bob"], "mirror", json!({})).exits(3).says("not exposed");
    assert!(ledger(&workspace).is_empty());
}

#[test]
fn a_bound_argument_is_hidden_and_cannot_be_forged() {
    let workspace = ledger_workspace("[tools.note]\nbind = { author = \"user\" }");
    assert!(!workspace.run(&["tools", "--json"]).ok().stdout.contains("author"));
    workspace.call_with(&["--user", "bob"], "note", json!({ "text": "x", "author": "carol" })).ok();
    assert_eq!(ledger(&workspace), ["note x by bob"]);
    assert_eq!(workspace.audit(&[])[0]["arguments"]["author"], "bob");
}

const RULES: &str = r#"
groups = { finance = ["bob"] }
rules = [
  { id = "small", tool = "pay", then = "allow" },
  { id = "large", tool = "p*", when = "args.amount >= 100 && !('finance' in groups)", then = "ask" },
  { id = "frozen", tool = "pay", when = "args.order.startsWith('frozen')", then = "deny", reason = "it is on hold" },
  { id = "broken", tool = "mirror", when = "args.missing + 1 > 2", then = "allow" },
  { id = "odd", tool = "repeat", when = "user", then = "allow" },
]"#;

#[test]
fn deny_beats_ask_beats_allow_and_a_rule_that_fails_denies() {
    let workspace = ledger_workspace(RULES);
    workspace.call_with(&[], "pay", pay("a", 99)).ok();
    workspace.call_with(&[], "pay", json!({ "order": "b", "amount": "100" })).exits(4);
    workspace.call_with(&[], "pay", json!({ "order": "b", "amount": 100.5 })).exits(4);
    workspace.call_with(&["--user", "bob"], "pay", pay("c", 100)).ok();
    workspace.call_with(&[], "pay", pay("frozen-1", 100)).exits(3).says("it is on hold");
    workspace.call_with(&[], "mirror", json!({ "count": 1 })).exits(3).says("could not be evaluated");
    workspace.call_with(&[], "repeat", json!({})).exits(3).says("not true or false");
    assert_eq!(ledger(&workspace), ["pay a 99", "pay c 100"]);
    assert_eq!(column(&workspace.audit(&["--status", "denied"]), "rule"), ["frozen", "broken", "odd"]);
}

#[test]
fn explain_decides_as_the_gate_would_and_leaves_no_trace() {
    let workspace = ledger_workspace(RULES);
    let explain = |args: &[&str]| workspace.run(&[&["explain", "--json"], args].concat()).ok().json();
    for (arguments, decision, rule) in
        [(pay("a", 1), "allow", "small"), (pay("a", 500), "ask", "large"), (pay("frozen", 1), "deny", "frozen")]
    {
        let explained = explain(&["pay", &arguments.to_string()]);
        assert_eq!((&explained["decision"], &explained["rule"]), (&json!(decision), &json!(rule)));
    }
    assert_eq!(explain(&["pay"])["depends_on"], json!(["large", "frozen"]));
    assert_eq!(explain(&["note"])["decision"], "allow");
    assert_eq!(explain(&["note", "--tainted"])["decision"], "ask");
    assert!(ledger(&workspace).is_empty() && workspace.audit(&[]).is_empty());
    assert_eq!(workspace.run(&["approvals", "--json"]).json(), json!([]));
}

#[test]
fn a_result_taints_its_session_unless_its_tool_is_trusted() {
    let workspace = ledger_workspace("[tools.mirror]\ntrusted = true\n[tools.note]\ntrusted = true");
    let (session, note) = (["--session", "one"], || json!({ "text": "x" }));
    workspace.call_with(&session, "mirror", json!({ "count": 1 })).ok();
    workspace.call_with(&session, "note", note()).ok();
    workspace.call_with(&session, "repeat", json!({})).ok();
    workspace.call_with(&session, "note", note()).exits(4);
    workspace.call_with(&["--session", "two"], "note", note()).ok();
    workspace.call_with(&["--session", "one", "--user", "bob"], "note", note()).exits(2).says("another user");
    assert_eq!(ledger(&workspace).len(), 2);
}

#[test]
fn a_dry_run_is_decided_and_recorded_but_not_run() {
    let workspace = ledger_workspace("[tools.note]\ndry_run = true\n[tools.pay]\ndry_run = true\nusers = [\"alice\"]");
    assert_eq!(workspace.call_with(&[], "note", json!({ "text": "x" })).ok().json()["status"], "dry_run");
    workspace.call_with(&[], "pay", pay("a", 1)).ok().says("would have needed a yes");
    workspace.call_with(&["--user", "bob"], "pay", pay("a", 1)).exits(3);
    assert_eq!(column(&workspace.audit(&[]), "decision"), ["allow", "ask", "deny"]);
    assert!(ledger(&workspace).is_empty());
}
