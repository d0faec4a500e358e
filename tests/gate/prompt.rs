use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{column, ledger, ledger_workspace, pay};
use crate::support::{Ran, Workspace};

/// Makes a call on a terminal of its own, where `answer` is typed.
fn answering(workspace: &Workspace, answer: &str, arguments: &Value) -> Ran {
    let call = workspace.command(&[]);
    let mut script = Command::new("script");
    script
        .args(["-qec", "\"$BINARY\" call pay \"$ARGUMENTS\"", "/dev/null"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    script.envs(call.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ran::fed(script.env("BINARY", call.get_program()).env("ARGUMENTS", arguments.to_string()), answer)
}

#[test]
#[ignore = "needs util-linux's script"]
fn the_prompt_shows_the_exact_call_and_only_a_yes_runs_it() {
    let workspace = ledger_workspace("");
    let order = format!("{}\u{1b}[2K\u{202e}\u{200b}end", "x".repeat(3000));
    let asked = answering(&workspace, "\n", &json!({ "order": order, "amount": "5" })).exits(3);
    asked.says(&format!("{}\\u001b[2K\\u202e\\u200bend", "x".repeat(3000))).says("\"amount\": 5");
    answering(&workspace, "no, too much\n", &pay("a", 5)).exits(3).says("alice said no: too much");
    answering(&workspace, "always\n", &pay("a", 5)).exits(3);
    assert!(ledger(&workspace).is_empty());

    answering(&workspace, "y\n", &pay("a", 5)).ok();
    assert_eq!(ledger(&workspace), ["pay a 5"]);
    assert_eq!(column(&workspace.audit(&["--last", "4"]), "status"), ["pending", "approved", "started", "ok"]);
}

#[test]
#[ignore = "needs util-linux's script"]
fn the_requesters_terminal_is_not_asked_when_a_rule_names_approvers() {
    let workspace = ledger_workspace("[[rules]]\ntool = \"pay\"\nthen = \"ask\"\napprovers = [\"carol\"]");
    assert!(!answering(&workspace, "y\n", &pay("a", 5)).exits(4).stdout.contains("Allow it?"));
    assert!(ledger(&workspace).is_empty());
}
