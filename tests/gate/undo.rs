use serde_json::json;

use super::{column, ledger, ledger_workspace, pay, race};

const UNDO: &str = r#"
autonomy = "autonomous"
[tools.pay]
undo = { tool = "reverse", arguments = "{'receipt': result.receipt}" }
"#;
const SESSION: [&str; 2] = ["--session", "work"];

#[test]
fn compensations_run_newest_first_with_a_report_of_what_remains() {
    let workspace = ledger_workspace(UNDO);
    workspace.call_with(&SESSION, "pay", pay("a", 1)).ok();
    workspace.call_with(&SESSION, "note", json!({ "text": "stays" })).ok();
    workspace.call_with(&SESSION, "count", json!({})).ok();
    workspace.call_with(&SESSION, "note", json!({ "text": "refuse" })).exits(1);
    workspace.call_with(&SESSION, "pay", pay("b", 2)).ok();
    workspace.call_with(&[], "pay", pay("other", 3)).ok();

    let report = workspace.run(&["undo", "work", "--json"]).exits(1).json();
    assert_eq!(column(report.as_array().unwrap(), "status"), ["ok", "no_undo", "ok", "changed_since"]);
    workspace.run(&["undo", "work"]).exits(1).says("already undone: pay").says("NOT undone: count");
    assert_eq!(ledger(&workspace)[4..], ["reverse r-b", "reverse r-a"]);
    workspace.run(&["undo", "nonesuch"]).exits(2);
}

#[test]
fn racing_undos_compensate_once() {
    let workspace = ledger_workspace(UNDO);
    workspace.call_with(&SESSION, "pay", pay("a", 1)).ok();
    assert!(race(&workspace, 8, &["undo", "work"]) >= 1);
    assert_eq!(ledger(&workspace), ["pay a 1", "reverse r-a"]);
}

#[test]
fn a_compensation_passes_the_gate_and_older_ones_wait_for_it() {
    let rule = "[[rules]]\ntool = \"reverse\"\nwhen = \"args.receipt == 'r-b'\"\nthen = \"ask\"";
    let workspace = ledger_workspace(&format!("{UNDO}{rule}"));
    workspace.call_with(&SESSION, "pay", pay("a", 1)).ok();
    workspace.call_with(&SESSION, "pay", pay("b", 2)).ok();
    let report = workspace.run(&["undo", "work", "--json"]).exits(4).json();
    assert_eq!(ledger(&workspace).len(), 2);
    workspace.run(&["approve", report[0]["approval"].as_str().unwrap()]).ok();
    workspace.run(&["undo", "work"]).ok();
    assert_eq!(ledger(&workspace)[2..], ["reverse r-b", "reverse r-a"]);
}

#[test]
fn a_compensation_is_never_sent_the_mark_of_a_scrubbed_secret() {
    let workspace = ledger_workspace(UNDO);
    let key = "sk-not-a-real-key-0123";
    workspace.write(".env", format!("OPENAI_API_KEY={key}"));
    // The receipt holds the order, and is recorded without it.
    workspace.call_with(&SESSION, "pay", pay(key, 1)).ok();
    workspace.run(&["undo", "work"]).exits(1).says("would hold a secret");
    assert_eq!(ledger(&workspace), [format!("pay {key} 1")]);
}
