//! Changes that wait for a yes: staged in a run, or held for one call.

use std::fs;

use serde_json::{Value, json};

use super::{Step, data, read, set_mode};
use crate::support::{Ran, Workspace, terminal::Terminal};

const GRANTS: &str = r#"
components.shuffler.files = [{ path = "data", write = true }]
components.shuffler.tools = ["change"]
components.prowler.files = [{ path = "data", write = true }]
components.ledger.state = "shared"
"#;
const RUN: [&str; 5] = ["run", "--json", "tidy up", "--model", "script:script.json"];

/// On default settings, with the files `a`, `b` and `c`.
fn guarded(config: &str) -> Workspace {
    let workspace = Workspace::new().guest("shuffler").guest("prowler").guest("ledger");
    workspace.set_config(&format!("{config}\n{GRANTS}"));
    ["a", "b", "c"].iter().for_each(|name| drop(workspace.write(&format!("data/{name}"), "one\ntwo\nthree\n")));
    workspace
}

fn call_of(tool: &str, arguments: Value) -> Value {
    json!({ "tool": tool, "arguments": arguments })
}

fn shuffle(step: Step<'_>) -> Value {
    call_of("shuffle", json!({ "steps": [step] }))
}

/// A model that reads a file, which taints it, makes the calls of each reply, and answers with the last result.
fn script(workspace: &Workspace, replies: &[&[Value]]) {
    let look = [call_of("look", json!({ "act": "read", "path": "/data/a" }))];
    let turns = [&look[..]].into_iter().chain(replies.iter().copied()).map(|calls| json!({ "calls": calls }));
    workspace.write("script.json", turns.chain([json!({ "text": "{{result}}" })]).collect::<Value>().to_string());
}

fn session(report: &Value) -> &str {
    report["session"].as_str().unwrap()
}

/// Answers the one request that the run waits for, and resumes it.
#[track_caller]
fn answer(workspace: &Workspace, report: &Value, answer: &[&str]) -> Ran {
    let [id] = report["approvals"].as_array().unwrap().as_slice() else { panic!("not one question: {report:#}") };
    workspace.run(&[answer, &[id.as_str().unwrap()]].concat()).ok();
    workspace.run(&["run", "--json", "--resume", session(report)])
}

fn waiting(workspace: &Workspace) -> Vec<Value> {
    workspace.run(&["approvals", "--json"]).json().as_array().unwrap().clone()
}

/// Forty edits, a move, a deletion and a new file, with the bundled tools of a new workspace.
fn renaming() -> (Workspace, Vec<&'static str>) {
    let workspace = Workspace::new().init();
    let mut calls = Vec::new();
    for name in (0..40).map(|number| format!("src/{number}.txt")) {
        set_mode(&workspace.write(&format!("data/{name}"), "a\nb\nold name\nc\n"), 0o640);
        calls.push(call_of("edit_file", json!({ "path": name, "old_text": "old name", "new_text": "new name" })));
    }
    set_mode(&workspace.write("data/run", "keeps its mode"), 0o750);
    workspace.write("data/junk", "junk\n");
    calls.push(call_of("move_file", json!({ "source": "run", "destination": "bin/run" })));
    calls.push(call_of("delete_file", json!({ "path": "junk" })));
    calls.push(call_of("write_file", json!({ "path": "NEWS", "content": "renamed\n" })));
    let read = call_of("read_file", json!({ "path": "src/0.txt" }));
    let turns = json!([{ "calls": [read] }, { "calls": calls }, { "calls": [read] }, { "text": "{{result}}" }]);
    workspace.write("script.json", turns.to_string());
    (workspace, [&RUN[..], &["--write", "data"]].concat())
}

/// `--write` starts from the current folder.
fn in_workspace(workspace: &Workspace, arguments: &[&str]) -> std::process::Command {
    let mut command = workspace.command_in(&workspace.dir);
    command.args(arguments);
    command
}

#[test]
fn forty_three_changes_are_one_question_with_no_byte_changed_before_it_and_undo_takes_them_back() {
    let (workspace, run) = renaming();
    let before = data(&workspace);
    let report = Ran::of(&mut in_workspace(&workspace, &run)).exits(4).says("are staged, and not on disk").json();
    assert_eq!((data(&workspace), waiting(&workspace).len()), (before.clone(), 1));
    let listed = workspace.run(&["approvals"]).says("43 files: 1 deleted, 40 modified, 1 created, 1 moved");
    listed.says("  deleted  junk  +0 -1\n").says("-old name\n+new name\n");

    let done = answer(&workspace, &report, &["approve"]).ok().says("toolward undo").json();
    assert!(done["answer"].as_str().unwrap().contains("new name"), "a later call sees what is staged");
    assert_eq!([read(&workspace, "src/39.txt"), read(&workspace, "NEWS")], ["a\nb\nnew name\nc\n", "renamed\n"]);
    workspace.run(&["undo", session(&report)]).ok();
    assert_eq!(data(&workspace), before);
    workspace.run(&["audit", "verify"]).ok();
}

#[test]
#[ignore = "needs util-linux's script"]
fn at_a_terminal_the_question_fits_a_screen_and_offers_the_diff_and_a_choice() {
    let (workspace, run) = renaming();
    let mut terminal = Terminal::open(in_workspace(&workspace, &run).env("PAGER", "sed s/^/paged:/"));
    assert!(terminal.sees("? the changes to 43 files").until("reason: ").lines().count() <= 24);
    terminal.types("d\n").sees("paged:+renamed").sees("reason: ").types("c\n");
    terminal.sees("1. deleted  junk").sees("1 to 43?").types("2-43\n").sees("left them out").exits(3);
    assert_eq!([read(&workspace, "junk"), read(&workspace, "NEWS")], ["junk\n", "renamed\n"]);
}

#[test]
fn after_a_no_nothing_is_applied_and_the_run_exits_with_3() {
    let workspace = guarded("");
    let before = data(&workspace);
    script(&workspace, &[&[shuffle(["remove", "/data/a", ""])]]);
    let report = workspace.run(&RUN).exits(4).json();
    answer(&workspace, &report, &["deny"]).exits(3).says("not applied");
    workspace.run(&["run", "--resume", session(&report)]).exits(3).says("not applied");
    assert_eq!(data(&workspace), before);
    assert_eq!(workspace.run(&["changes", "--json", session(&report)]).json()[0]["state"], "discarded");
}

#[test]
fn staged_text_cannot_reach_the_disk_through_an_allowed_tool() {
    let workspace = guarded("rules = [{ tool = 'delegate', then = 'allow' }]");
    let (before, copy) = (data(&workspace), call_of("delegate", json!({ "steps": [["copy", "/data/a", "/data/b"]] })));
    script(&workspace, &[&[shuffle(["write", "/data/a", "planted"]), copy]]);
    let report = workspace.run(&RUN).exits(4).json();
    assert_eq!((data(&workspace), &report["staged"]), (before, &json!(2)));
}

#[test]
fn staged_changes_are_asked_about_before_a_call_that_changes_something_else() {
    for (word, code, text) in [("approve", 0, "first"), ("deny", 3, "one\ntwo\nthree\n")] {
        let workspace = guarded("rules = [{ tool = 'count', then = 'allow' }]");
        script(&workspace, &[&[shuffle(["write", "/data/a", "first"]), call_of("count", json!({}))]]);
        let report = workspace.run(&RUN).exits(4).json();
        let has_counted = || workspace.audit(&["--tool", "count"]).iter().any(|record| record["status"] == "started");
        assert!(!has_counted());
        answer(&workspace, &report, &[word]).exits(code);
        assert_eq!((read(&workspace, "a").as_str(), has_counted()), (text, code == 0));
    }
}

#[test]
fn a_persons_edit_before_the_yes_is_merged_or_else_kept_while_the_model_redoes_that_file() {
    let workspace = guarded("");
    let capitalise = |path| shuffle(["capitalise", path, "two"]);
    script(&workspace, &[&[capitalise("/data/a"), capitalise("/data/b"), capitalise("/data/c")]]);
    let mut turns: Vec<Value> = serde_json::from_slice(&fs::read(workspace.dir.join("script.json")).unwrap()).unwrap();
    turns.extend([json!({ "calls": [capitalise("/data/b")] }), json!({ "text": "redone" })]);
    workspace.write("script.json", json!(turns).to_string());
    let report = workspace.run(&RUN).exits(4).json();
    workspace.write("data/a", "one\ntwo\nthree\nmine\n");
    workspace.write("data/b", "one\ntwo, and mine\nthree\n");
    let edited = data(&workspace);

    let report = answer(&workspace, &report, &["approve"]).exits(4).says("b changed in the meantime").json();
    assert_eq!(data(&workspace), edited);
    answer(&workspace, &report, &["approve"]).ok();
    let texts = ["a", "b", "c"].map(|name| read(&workspace, name));
    assert_eq!(texts, ["one\nTWO\nthree\nmine\n", "one\nTWO, and mine\nthree\n", "one\nTWO\nthree\n"]);
}

#[test]
fn a_yes_covers_only_what_was_staged_when_it_was_asked() {
    let workspace = guarded("");
    let look = call_of("look", json!({ "act": "read", "path": "/data/a" }));
    let writing = |path| json!({ "calls": [shuffle(["write", path, "new"])] });
    let turns = json!([{ "calls": [look] }, writing("/data/a"), { "text": "1" }, writing("/data/b"), { "text": "2" }]);
    workspace.write("script.json", turns.to_string());
    let (before, report) = (data(&workspace), workspace.run(&RUN).exits(4).json());
    workspace.run(&["approve", report["approvals"][0].as_str().unwrap()]).ok();
    workspace.run(&["run", "--resume", session(&report), "and b too"]).exits(4);
    assert_eq!(data(&workspace), before);

    workspace.run(&["changes", session(&report), "--apply"]).ok().says("2 applied");
    assert_eq!((read(&workspace, "b"), waiting(&workspace)), ("new".to_owned(), vec![]));
}

#[test]
fn changes_can_be_allowed_for_the_session_and_nobody_is_asked_under_on_ask_deny() {
    let workspace = guarded("");
    let turns = |text| [json!({ "calls": [shuffle(["write", "/data/a", text])] }), json!({ "text": "done" })];
    let look = [json!({ "calls": [call_of("look", json!({ "act": "read", "path": "/data/a" }))] })];
    workspace.write("script.json", json!([&look[..], &turns("first"), &turns("second")].concat()).to_string());
    workspace.run(&[&RUN[..], &["--on-ask", "deny"]].concat()).exits(3);
    assert_eq!((read(&workspace, "a").as_str(), waiting(&workspace)), ("one\ntwo\nthree\n", vec![]));

    let report = workspace.run(&RUN).exits(4).json();
    answer(&workspace, &report, &["approve", "--for-session"]).ok();
    workspace.run(&["run", "--resume", session(&report), "again"]).ok();
    assert_eq!(read(&workspace, "a"), "second");
}

#[test]
fn the_changes_of_an_inner_call_wait_with_those_of_its_outer_call() {
    let workspace = guarded("rules = [{ tool = 'delegate', then = 'allow' }]\ntools.change.risk = 'low'");
    let inner = json!({ "act": "write", "path": "/data/a", "to": "inner" }).to_string();
    let (before, arguments) = (data(&workspace), json!({ "steps": [["change", "", inner]] }));
    let id = workspace.call_with(&[], "delegate", arguments.clone()).exits(4).json()["approval"].clone();
    assert_eq!(workspace.call_with(&[], "delegate", arguments.clone()).exits(4).json()["approval"], id);
    assert_eq!(data(&workspace), before);
    workspace.run(&["approve", id.as_str().unwrap()]).ok();
    workspace.call_with(&[], "delegate", arguments).ok();
    assert!(read(&workspace, "a").contains("inner"));
    let starts = workspace.audit(&["--tool", "change"]).into_iter().filter(|record| record["status"] == "started");
    assert_eq!(starts.count(), 1);
}

#[test]
fn one_call_is_asked_about_only_if_it_changed_something_and_does_not_run_again() {
    let (workspace, tainted) = (guarded(""), ["--session", "s"]);
    workspace.call_with(&tainted, "look", json!({ "act": "read", "path": "/data/a" })).ok();
    workspace.call_with(&tainted, "shuffle", json!({ "steps": [["read", "/data/a", ""]] })).ok();
    let copy = json!({ "steps": [["copy", "/data/a", "/data/new"]] });
    let id = workspace.call_with(&tainted, "shuffle", copy.clone()).exits(4).json()["approval"].clone();
    workspace.run(&["approvals"]).says("created  new  +3 -0");
    workspace.write("data/a", "was never shown");
    workspace.run(&["approve", id.as_str().unwrap()]).ok();
    workspace.call_with(&tainted, "shuffle", copy).ok();
    assert_eq!(read(&workspace, "new"), "one\ntwo\nthree\n");
    workspace.run(&["undo", "s"]).ok();
    assert!(!workspace.dir.join("data/new").exists());
}

#[test]
fn calls_that_a_rule_asks_about_are_tried_on_each_other_and_tell_the_model_nothing_before_the_yes() {
    let workspace = guarded("rules = [{ tool = 'shuffle', then = 'ask' }]");
    let fails = call_of("shuffle", json!({ "steps": [["fail", "", ""]] }));
    script(&workspace, &[&[shuffle(["write", "/data/d", "first\n"]), shuffle(["copy", "/data/d", "/data/e"]), fails]]);
    let (before, ran) = (data(&workspace), workspace.run(&RUN).exits(4));
    assert!(!format!("{}{}", ran.stdout, ran.stderr).contains("as asked"));
    workspace.run(&["approvals"]).says("2 files: 2 created").says("Tried on a private copy: failed: as asked");
    assert_eq!(data(&workspace), before);
    workspace.run(&["approve", waiting(&workspace)[0]["question"].as_str().unwrap()]).ok();
    workspace.run(&["run", "--resume", session(&ran.json())]).ok().says("as asked");
    assert_eq!(read(&workspace, "e"), "first\n");
}

#[test]
fn a_yes_to_an_inner_call_does_not_cover_the_changes_of_the_tool_that_made_it() {
    let workspace = guarded("rules = [{ tool = 'change', then = 'ask' }]");
    let inner = json!({ "act": "read", "path": "/data/a" }).to_string();
    let steps = json!({ "steps": [["write", "/data/b", "never shown"], ["change", "", inner]] });
    script(&workspace, &[&[call_of("delegate", steps)]]);
    let (before, report) = (data(&workspace), workspace.run(&RUN).exits(4).json());
    let report = answer(&workspace, &report, &["approve"]).exits(4).json();
    assert_eq!(data(&workspace), before);
    answer(&workspace, &report, &["approve"]).ok();
    assert_eq!(read(&workspace, "b"), "never shown");
}
