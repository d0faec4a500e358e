//! A store of format 1, as the toolward of that format wrote it (see `format_1/write.sh`), opens whole.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::sqlite;
use crate::{
    mcp::serving::{LEGACY, Served, initialize},
    support::{Ran, Workspace},
};

fn with_its_tools(workspace: Workspace) -> Workspace {
    workspace.write("tools/shop.wasm", wat::parse_str(include_str!("format_1/shop.wat")).unwrap());
    workspace.write("script.json", include_str!("format_1/script.json"));
    workspace.guest("ledger").config(include_str!("format_1/toolward.toml"))
}

#[test]
fn on_sqlite() {
    let sql = include_str!("format_1/sqlite.sql");
    let workspace = with_its_tools(Workspace::on_sqlite());
    std::fs::create_dir(workspace.dir.join(".toolward")).unwrap();
    sqlite(&workspace).execute_batch(&format!("PRAGMA journal_mode = WAL; {sql}")).unwrap();
    workspace.run(&["trust"]).ok();
    opens_whole(&workspace, sql);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres() {
    let sql = include_str!("format_1/postgres.sql");
    let workspace = with_its_tools(Workspace::on_postgres());
    let config: toml::Table = std::fs::read_to_string(workspace.dir.join("toolward.toml")).unwrap().parse().unwrap();
    let mut psql = Command::new("psql");
    psql.args(["--quiet", "--set=ON_ERROR_STOP=1", config["store"].as_str().unwrap()]);
    Ran::fed(psql.stdout(Stdio::piped()).stderr(Stdio::piped()), sql).ok();
    opens_whole(&workspace, sql);
}

fn opens_whole(workspace: &Workspace, sql: &str) {
    workspace.run(&["audit", "verify"]).ok().says("23 records");
    assert!(!workspace.run(&["audit"]).ok().stdout.contains("damaged"));
    assert_eq!(workspace.audit(&["--tool", "count", "--status", "ok"]).len(), 2);
    let token = |name: &str| sql.lines().find_map(|line| line.strip_prefix(&format!("-- {name}: "))).unwrap();
    let server = Served::start(workspace);
    let status = |name| server.post(token(name), None, &initialize(LEGACY, json!({}))).status;
    assert_eq!(["agent", "approver", "revoked"].map(status), [200, 200, 401]);
    assert_eq!(workspace.call("count", json!({}))["text"], "3");

    its_approvals_stand(workspace, token("approver"));
    // The allowance covers a call that was never asked about. Another session of its user has none.
    workspace.call_with(&["--session", "spent"], "jot", json!({ "new": 1 })).ok();
    workspace.call_with(&["--session", "approved"], "jot", json!({ "new": 1 })).exits(4);

    let sessions = workspace.run(&["sessions", "--json"]).ok().json();
    assert_eq!((&sessions[0]["status"], &sessions[0]["task"]), (&json!("pending"), &json!("Charge it.")));
    let session = sessions[0]["session"].as_str().unwrap();
    workspace.run(&["approve", &approval_in(workspace, session)]).ok();
    workspace.run(&["run", "--resume", session, "--model", "script:script.json"]).ok().says("Charged.");

    // 30 of the total of 100 were used before the upgrade, and 61 since.
    workspace.call_with(&[], "charge", json!({ "order": "over", "amount": 10 })).exits(3).says("past 100");
    workspace.run(&["undo", "spent"]);
    let refunds = workspace.audit(&["--tool", "refund", "--status", "ok"]);
    assert_eq!(refunds.iter().map(|record| &record["arguments"]).collect::<Vec<_>>(), [&json!({ "order": "spent" })]);
    workspace.run(&["audit", "verify"]).ok();
}

fn approval_in(workspace: &Workspace, session: &str) -> String {
    workspace.audit(&["--session", session, "--status", "pending"])[0]["approval"].as_str().unwrap().to_owned()
}

/// Each was asked in a session that is named for its state.
fn its_approvals_stand(workspace: &Workspace, carol: &str) {
    let id = |state| approval_in(workspace, state);
    let charge = |state| workspace.call_with(&["--session", state], "charge", json!({ "order": state, "amount": 30 }));
    let waiting = workspace.run(&["approvals", "--json"]).ok().json();
    let ids: Vec<&Value> = waiting.as_array().unwrap().iter().map(|approval| &approval["id"]).collect();
    assert!(ids.len() == 3 && *ids[0] == id("pending") && *ids[1] == id("half"), "{waiting:#}");
    assert_eq!(charge("pending").exits(4).json()["approval"], id("pending"));

    Ran::of(workspace.command(&["approve", &id("half")]).env("TOOLWARD_TOKEN", carol)).says("already approved");
    let dave = workspace.token("dave", &["--approver"]);
    Ran::of(workspace.command(&["approve", &id("half")]).env("TOOLWARD_TOKEN", dave)).ok();
    charge("half").ok();
    charge("approved").ok();
    charge("denied").exits(3).says("too dear");
    workspace.run(&["approve", &id("spent")]).says("has run");
    workspace.run(&["approve", &id("expired")]).says("has expired");
}
