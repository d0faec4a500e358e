//! What the gate keeps of a call, and what it does when that is damaged, late or holds a secret.

use serde_json::json;

use super::{column, ledger, ledger_workspace, pay, pending, with_ledger};
use crate::{
    mcp::serving::{Piped, text},
    support::{Ran, Workspace, eventually},
};

const KEY: &str = "k-0123456789abcdef";

fn database(workspace: &Workspace) -> rusqlite::Connection {
    let connection = rusqlite::Connection::open(workspace.dir.join(".toolward/store.db")).unwrap();
    connection.busy_timeout(std::time::Duration::from_secs(30)).unwrap();
    connection
}

#[test]
fn a_call_that_holds_a_secret_is_resumed_and_undone_with_it_and_the_store_never_has_it() {
    let undo = "tools.pay.undo = { tool = 'note', arguments = \"{'text': args.order}\" }";
    let workspace = with_ledger(Workspace::on_sqlite(), undo);
    workspace.write(".env", format!("OPENAI_API_KEY={KEY}"));
    let mut client = Piped::start(&workspace);
    let id = client.call("pay", pay(KEY, 1))["_meta"]["toolward/approval"].clone();
    workspace.run(&["approvals"]).says("[secret]");
    workspace.run(&["approve", id.as_str().unwrap()]).ok();
    assert!(text(&client.call("resume_call", json!({ "id": id }))).contains("receipt"));
    assert_eq!(ledger(&workspace), [format!("pay {KEY} 1")]);

    workspace.run(&["undo", workspace.audit(&["--last", "1"])[0]["session"].as_str().unwrap()]);
    assert!(ledger(&workspace).contains(&format!("note {KEY}")), "{:?}", ledger(&workspace));
    for file in ["store.db", "store.db-wal"] {
        let bytes = std::fs::read(workspace.dir.join(".toolward").join(file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(&format!("\"{KEY}\"")), "{file}");
    }
}

#[test]
fn a_refused_call_leaves_a_small_record_that_still_says_what_it_was() {
    let workspace = ledger_workspace("");
    workspace.call_with(&[], "wipe", json!({ "content": "x".repeat(4 << 20), "path": "a.txt" })).exits(3);
    let record = workspace.audit(&[]).remove(0);
    assert!(record.to_string().len() < 2000 && record["arguments_sha256"].is_string(), "{record}");
    assert_eq!(record["arguments"]["path"], "a.txt");
}

#[test]
fn arguments_that_would_take_far_more_memory_than_their_size_are_refused() {
    let workspace = ledger_workspace("");
    let many = format!(r#"{{"count":1,"items":[{}{{}}]}}"#, r#"{"":0},"#.repeat(200_000));
    Ran::fed(&mut workspace.command(&["call", "mirror", "-"]), many).exits(1).says("values");
    let text = format!("\\\"{}", ",[{".repeat(200_000));
    workspace.call_with(&[], "repeat", json!({ "text": text, "times": 0 })).ok();
}

#[test]
fn a_damaged_approval_or_lease_hides_no_other_and_stops_no_call() {
    let workspace = with_ledger(Workspace::on_sqlite(), "");
    let ids = ["a", "b"].map(|order| pending(&workspace, &[], "pay", pay(order, 1)));
    let database = database(&workspace);
    database.execute("UPDATE approvals SET approval = '{' WHERE id = ?1", [&ids[0]]).unwrap();
    database.execute("INSERT INTO running VALUES ('c-1', '{', 0, 'ledger/', '{')", []).unwrap();
    assert_eq!(column(workspace.run(&["approvals", "--json"]).ok().json().as_array().unwrap(), "id"), [&ids[1]]);
    assert!(!ids.contains(&pending(&workspace, &[], "pay", pay("a", 1))));
    assert_eq!(workspace.call("count", json!({}))["text"], "1");
}

#[test]
fn a_live_call_whose_lease_looks_expired_is_not_recorded_as_unknown() {
    let workspace = with_ledger(Workspace::on_sqlite(), "");
    workspace.call("repeat", json!({}));
    let call = workspace.command(&["call", "note", r#"{"text": "slow", "wait_ms": 8000}"#]).spawn().unwrap();
    // As after a jump of the clock.
    eventually("the call has started", || {
        database(&workspace).execute("UPDATE running SET deadline = 0", []).ok().filter(|rows| *rows > 0)
    });
    workspace.audit(&[]);
    Ran::wait(call).ok();
    assert_eq!(column(&workspace.audit(&["--tool", "note"]), "status"), ["started", "ok"]);
}

#[test]
fn a_model_is_shown_no_more_of_a_structured_result_than_fits_and_a_program_gets_it_whole() {
    let workspace = ledger_workspace("limits.output = 1000");
    let long = json!({ "count": 1, "label": "x".repeat(50_000) });
    let result = Piped::start(&workspace).call("mirror", long.clone());
    assert!(result.to_string().len() < 1500 && result.to_string().contains("output truncated"), "{result}");
    assert_eq!(workspace.call("mirror", long.clone())["structured"]["label"], long["label"]);
}

#[test]
fn a_tool_that_is_renamed_does_not_escape_its_rule_while_another_file_is_broken() {
    let workspace = Workspace::new().config("rules = [{ tool = 'pay', then = 'deny' }]").guest("ledger");
    workspace.write("tools/broken.wasm", "");
    workspace.run(&["tools"]).ok();
    std::fs::copy(crate::support::guests::guest("basic"), workspace.dir.join("tools/ledger.wasm")).unwrap();
    workspace.run(&["tools"]).exits(2).says("`pay` matches no tool");
}

#[test]
fn a_refused_tool_does_not_excuse_a_rule_that_matches_nothing() {
    let workspace = Workspace::new().config("rules = [{ tool = 'gone', then = 'deny' }]").guest("misdeclared");
    workspace.run(&["tools"]).exits(2).says("`gone` matches no tool");
}

#[test]
fn a_rule_that_reads_an_undeclared_argument_is_warned_of() {
    let workspace = ledger_workspace("rules = [{ tool = 'pay', when = 'args.amout > 5', then = 'deny' }]");
    workspace.run(&["tools"]).ok().says("no tool of this rule has an argument `amout`. Did you mean `amount`?");
}
