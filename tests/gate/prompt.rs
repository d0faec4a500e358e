use serde_json::{Value, json};

use super::{column, ledger, ledger_workspace, pay};
use crate::support::{Workspace, terminal::Terminal};

const PROMPT: &str = "and any reason: ";

fn paying(workspace: &Workspace, arguments: &Value) -> Terminal {
    Terminal::open(&workspace.command(&["call", "pay", &arguments.to_string()]))
}

#[test]
#[ignore = "needs util-linux's script"]
fn the_prompt_shows_the_exact_call_and_only_a_yes_runs_it() {
    let workspace = ledger_workspace("");
    let order = format!("{}\u{1b}[2K\u{202e}\u{200b}end", "x".repeat(3000));
    let mut asked = paying(&workspace, &json!({ "order": order, "amount": "5" }));
    asked.sees(&format!("{}\\u001b[2K\\u202e\\u200bend", "x".repeat(3000))).sees("\"amount\": 5");
    asked.sees(PROMPT).types("\u{4}").exits(3);
    paying(&workspace, &pay("a", 5)).sees(PROMPT).types("no, too much\n").sees("alice said no: too much").exits(3);
    assert!(ledger(&workspace).is_empty());

    let mut asked = paying(&workspace, &pay("a", 5));
    asked.sees("? pay order=\"a\" amount=5").sees("Allow pay order=\"a\" amount=5");
    for other in ["always\n", "\n", "yes but no\n"] {
        asked.sees(PROMPT).types(other).sees("not one of the answers");
    }
    asked.sees(PROMPT).types("y\n").exits(0);
    assert_eq!(ledger(&workspace), ["pay a 5"]);
    assert_eq!(column(&workspace.audit(&["--last", "4"]), "status"), ["pending", "approved", "started", "ok"]);
}

#[test]
#[ignore = "needs util-linux's script"]
fn what_was_typed_before_the_question_answers_nothing() {
    let workspace = ledger_workspace("");
    let script = json!([{ "calls": [{ "tool": "pay", "arguments": pay("a", 1) }] },
        { "calls": [{ "tool": "pay", "arguments": pay("b", 2) }] }, { "text": "done" }]);
    workspace.write("script.json", script.to_string());
    let mut asked = Terminal::open(&workspace.command(&["run", "pay", "--model", "script:script.json"]));
    asked.sees(PROMPT).types("y\ny\n").sees("Allow pay order=\"b\"").sees(PROMPT).types("n\n").sees("alice said no");
    assert_eq!(ledger(&workspace), ["pay a 1"]);
}

#[test]
#[ignore = "needs util-linux's script"]
fn the_requesters_terminal_is_not_asked_when_a_rule_names_approvers() {
    let workspace = ledger_workspace("[[rules]]\ntool = \"pay\"\nthen = \"ask\"\napprovers = [\"carol\"]");
    let mut asked = paying(&workspace, &pay("a", 5));
    assert!(!asked.until("toolward approve").contains(PROMPT));
    asked.exits(4);
    assert!(ledger(&workspace).is_empty());
}
