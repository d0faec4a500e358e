//! An inner call that needs a yes suspends its outer call, which then runs again.

use serde_json::{Value, json};

use super::{ledger, ledger_workspace, pay, pending};
use crate::{
    mcp::serving::{Piped, text},
    support::Workspace,
};

const PLANNER: &str = r#"
    components.planner = { tools = ["*"], files = [{ path = "in" }] }
    rules = [{ tool = "count", then = "allow" }]
"#;

fn planner(config: &str) -> Workspace {
    let workspace = ledger_workspace(config).guest("planner");
    workspace.write("in/plan", "first");
    workspace
}

fn count_and_pay(order: &str) -> Value {
    json!({ "calls": [["count", {}], ["pay", pay(order, 5)], ["count", {}]] })
}

#[test]
fn after_the_yes_it_runs_again_with_the_same_clock_and_chance_and_no_inner_call_runs_twice() {
    let workspace = planner(PLANNER);
    let id = pending(&workspace, &[], "plan", count_and_pay("LUCK"));
    assert_eq!(pending(&workspace, &[], "plan", count_and_pay("LUCK")), id);
    let waiting = workspace.run(&["approvals", "--json"]).json();
    assert_eq!(waiting[0]["tool"], "pay");
    workspace.run(&["approvals"]).says("wants to call pay from plan");
    workspace.run(&["approve", &id]).ok();

    let order = waiting[0]["arguments"]["order"].as_str().unwrap();
    let result = workspace.call("plan", count_and_pay("LUCK"));
    assert_eq!(result["text"], format!("ok 1\nok {{\"receipt\":\"r-{order}\"}}\nok 2"));
    assert_eq!(ledger(&workspace), [format!("pay {order} 5")]);
    assert_ne!(pending(&workspace, &[], "plan", count_and_pay("LUCK")), id, "a later call starts afresh");
}

#[test]
fn a_no_is_the_inner_calls_result() {
    let workspace = planner(PLANNER);
    let id = pending(&workspace, &[], "plan", count_and_pay("a"));
    workspace.run(&["deny", &id, "--reason", "not now"]).ok();
    assert_eq!(workspace.call("plan", count_and_pay("a"))["text"], "ok 1\ndenied: alice said no: not now\nok 2");
    assert!(ledger(&workspace).is_empty());
}

#[test]
fn a_second_run_that_takes_another_path_fails_and_sends_nothing() {
    let workspace = planner(PLANNER);
    let id = pending(&workspace, &[], "plan", count_and_pay("PLAN"));
    workspace.run(&["approve", &id]).ok();
    workspace.write("in/plan", "second");
    workspace.call_with(&[], "plan", count_and_pay("PLAN")).exits(1).says("took another path");
    assert!(ledger(&workspace).is_empty());
}

#[test]
fn a_tool_that_may_post_is_not_run_twice_so_its_inner_call_is_denied() {
    let posting =
        PLANNER.replace("tools =", r#"http = [{ url = "http://127.0.0.1:9/*", methods = ["POST"] }], tools ="#);
    let workspace = planner(&posting);
    workspace.call_with(&["--allow", "plan"], "plan", count_and_pay("a")).ok().says("cannot wait for a yes");
    assert!(ledger(&workspace).is_empty());
    workspace.call_with(&["--allow", "plan,pay"], "plan", count_and_pay("a")).ok();
    assert_eq!(ledger(&workspace), ["pay a 5"]);
}

#[test]
fn a_grant_of_any_tool_stops_at_what_the_job_was_given() {
    let workspace = planner(PLANNER);
    workspace.call_with(&["--tools", "plan,count"], "plan", count_and_pay("a")).ok().says("not among the tools");
}

#[test]
fn a_client_resumes_the_outer_call_by_the_inner_calls_id_and_is_not_told_that_it_only_reads() {
    let workspace = planner(PLANNER);
    let mut client = Piped::start(&workspace);
    let tools = client.ask("tools/list", json!({}))["result"].clone();
    let plan = tools["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "plan").unwrap();
    assert_eq!(plan["annotations"]["readOnlyHint"], false);
    let id = client.call("plan", count_and_pay("a"))["_meta"]["toolward/approval"].clone();
    workspace.run(&["approve", id.as_str().unwrap()]).ok();
    assert!(text(&client.call("resume_call", json!({ "id": id }))).ends_with("ok 2"));
    assert!(text(&client.call("resume_call", json!({ "id": id }))).starts_with("denied"));
    assert_eq!(ledger(&workspace), ["pay a 5"]);
}
