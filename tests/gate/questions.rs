//! One question for the calls of a reply, allowances, and a yes in advance.

use serde_json::{Value, json};

use super::{column, ledger, ledger_workspace, pay, pending};
use crate::{
    mcp::serving::{Piped, text},
    support::{Workspace, terminal::Terminal},
};

const RUN: [&str; 5] = ["run", "--json", "pay them", "--model", "script:script.json"];

/// A model that pays each of these orders in one reply.
fn paying(config: &str, orders: impl Iterator<Item = usize>) -> Workspace {
    let workspace = ledger_workspace(config);
    let calls: Value =
        orders.map(|order| json!({ "tool": "pay", "arguments": pay(&format!("o{order}"), 1) })).collect();
    workspace.write("script.json", json!([{ "calls": calls }, { "text": "done" }]).to_string());
    workspace
}

fn paid(orders: impl IntoIterator<Item = usize>) -> Vec<String> {
    orders.into_iter().map(|order| format!("pay o{order} 1")).collect()
}

#[test]
fn thirty_calls_are_one_question_in_the_queue_and_only_the_chosen_run_in_order() {
    let workspace = paying("", 1..=30);
    let run = workspace.run(&RUN).exits(4).json();
    let waiting = workspace.run(&["approvals", "--json"]).json();
    let (ids, questions) = (column(waiting.as_array().unwrap(), "id"), column(waiting.as_array().unwrap(), "question"));
    assert_eq!((ids.len(), &run["approvals"]), (30, &json!(ids)));
    assert!(questions.iter().all(|question| *question == questions[0]));
    workspace.run(&["approvals"]).says("30 calls to pay");
    pending(&workspace, &[], "pay", pay("there is room for more", 1));

    workspace.run(&["deny", questions[0], "a-unknown"]).exits(1).says("no approval a-unknown");
    let (no, yes) = ids.split_at(20);
    workspace.run(&[&["approve"], yes].concat()).ok();
    workspace.run(&[&["deny"], no].concat()).ok();
    let resumed = workspace.run(&["run", "--json", "--resume", run["session"].as_str().unwrap()]).json();
    assert_eq!(resumed["status"], "done", "twenty noes to one question are one denial");
    assert_eq!(ledger(&workspace), paid(21..=30));
}

#[test]
fn two_equal_calls_in_one_reply_each_need_their_own_yes() {
    let workspace = paying("", [7, 7].into_iter());
    let run = workspace.run(&RUN).exits(4).json();
    let resume = ["run", "--resume", run["session"].as_str().unwrap()];
    workspace.run(&["approve", run["approvals"][0].as_str().unwrap()]).ok();
    workspace.run(&resume).exits(4);
    assert_eq!(ledger(&workspace), paid([7]));
    workspace.run(&["approve", run["approvals"][1].as_str().unwrap()]).ok();
    workspace.run(&resume).ok();
    assert_eq!(ledger(&workspace), paid([7, 7]));
}

#[test]
fn no_approved_call_runs_twice_across_kills() {
    let workspace = paying("", 1..=30);
    let run = workspace.run(&RUN).exits(4).json();
    let waiting = workspace.run(&["approvals", "--json"]).json();
    workspace.run(&["approve", waiting[0]["question"].as_str().unwrap()]).ok();
    let resume = ["run", "--resume", run["session"].as_str().unwrap()];
    for count in [3, 11, 20] {
        let mut child = workspace.command(&resume).spawn().unwrap();
        while ledger(&workspace).len() < count && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        child.kill().unwrap();
        child.wait().unwrap();
    }
    workspace.run(&resume);
    let lines = ledger(&workspace);
    let in_order: Vec<_> = paid(1..=30).into_iter().filter(|line| lines.contains(line)).collect();
    assert!(lines == in_order && lines.len() >= 27, "{lines:?}");
}

#[test]
#[ignore = "needs util-linux's script"]
fn at_a_terminal_thirty_calls_are_one_question_with_a_choice() {
    let workspace = paying("", 1..=30);
    let mut terminal = Terminal::open(&workspace.command(&RUN));
    terminal.sees("? 30 calls to pay").sees("[c]hoose").sees("reason: ").types("c\n");
    terminal.sees("1 to 30?").types("0-2\n").sees("1 to 30?").types("29-30, 2\n");
    assert!(!terminal.until("\"status\":\"done\"").contains("Allow"));
    assert_eq!(ledger(&workspace), paid([2, 29, 30]));
}

#[test]
fn a_yes_in_advance_is_recorded_and_lifts_the_default_caps_but_no_rule_or_written_cap() {
    let allowed = [&RUN[..], &["--allow", "pa?"]].concat();
    let workspace = paying("", 1..=70);
    workspace.run(&allowed).ok();
    assert_eq!(ledger(&workspace), paid(1..=70));
    assert_eq!(workspace.audit(&["--last", "1"])[0]["allowed_in_advance"], true);

    let workspace = paying("tools.pay.max_calls = 2", 1..=3);
    workspace.run(&allowed).says("max_calls of 2");
    assert_eq!(ledger(&workspace), paid(1..=2));
    let workspace = paying("rules = [{ tool = 'pay', then = 'ask' }]", 1..=3);
    workspace.run(&allowed).exits(4);
    assert!(ledger(&workspace).is_empty());
}

#[test]
fn a_yes_in_advance_does_not_cover_a_tool_that_is_dropped_in_later() {
    let workspace = Workspace::new().guest("basic");
    let mut client = Piped::spawn(&mut workspace.command(&["serve", "--allow", "*"])).greet("2025-11-25", json!({}));
    client.call("echo", json!({ "text": "loaded" }));
    let _workspace = workspace.guest("ledger");
    assert_eq!(client.next()["method"], "notifications/tools/list_changed");
    let answer = text(&client.call("pay", pay("a", 1))).to_owned();
    assert!(answer.starts_with("pending"), "{answer}");
}

#[test]
fn an_allowance_is_listed_can_be_ended_and_does_not_outlive_a_no() {
    let workspace = ledger_workspace("rules = [{ tool = 'note', when = \"args.text == 'rude'\", then = 'ask' }]");
    let (session, note) = (["--session", "s"], |text: &str| json!({ "text": text }));
    workspace.call_with(&session, "repeat", json!({})).ok();
    let allow = |text| {
        let id = pending(&workspace, &session, "note", note(text));
        workspace.run(&["approve", "--for-session", &id]).ok().says("for the rest of session s");
        workspace.call_with(&session, "note", note("unasked")).ok();
        id
    };
    let id = allow("a");
    assert_eq!(workspace.run(&["allowances", "--json"]).json()[0]["id"], id);
    workspace.run(&["allowances", "--end", &id]).ok();
    allow("b");
    workspace.run(&["deny", &pending(&workspace, &session, "note", note("rude"))]).ok();
    assert_eq!(workspace.run(&["allowances", "--json"]).json(), json!([]));
    pending(&workspace, &session, "note", note("unasked"));
}

#[test]
fn text_is_shown_on_real_lines_that_cannot_pose_as_ours() {
    let workspace = ledger_workspace("");
    pending(&workspace, &[], "pay", pay("one\nalice wants nothing\u{1b}[2K", 1));
    workspace.run(&["approvals"]).says("(2 lines)\n    │ one\n    │ alice wants nothing\\u001b[2K\n");
}
