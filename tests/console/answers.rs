//! Approving and denying through the console's API.

use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use super::{Team, answer, approval_of, get, ledger, ledger_config, send, to};
use crate::{mcp::serving::text, support::eventually};

const TWO_OF_THREE: &str = r#"
[[rules]]
id = "big"
tool = "pay"
then = "ask"
approvers = ["alice", "carol", "dave"]
approvals = 2
"#;

#[test]
fn a_quorum_is_met_only_by_its_own_people_and_never_by_the_requester() {
    let team = Team::new(TWO_OF_THREE);
    let id = team.ask("1");
    let [alice, dave, erin] = ["alice", "dave", "erin"].map(|name| team.workspace.token(name, &["--approver"]));
    let approve = |token: &str| send(answer(&team.served, &id, "approve", json!({})).bearer_auth(token));
    send(get(&team.served, &format!("/api/approvals/{id}")).bearer_auth(&alice)).says("cannot approve it");
    approve(&alice).is(422).says("cannot approve it");
    approve(&erin).is(422).says("not an approver");
    assert_eq!(approve(&team.approver).is(200).json()["state"], "pending");
    approve(&team.approver).is(422).says("already approved");
    assert_eq!(team.read("/api/approvals"), json!([{ "id": id, "yeses": 1 }]));
    assert_eq!(approve(&dave).is(200).json()["state"], "approved");
    assert_eq!(team.read("/api/approvals"), json!([]));
    team.resume(&id);
    assert_eq!(ledger(&team.workspace), ["pay 1 5"]);
    approve(&dave).is(409).says("has run");
}

#[test]
fn the_model_is_told_the_reason_for_a_no() {
    let team = Team::new("");
    let id = team.ask("1");
    let deny = |id: &str, details| send(answer(&team.served, id, "deny", details).bearer_auth(&team.approver));
    deny(&id, json!({ "reason": "x".repeat(1001) })).is(400).says("1000 characters");
    deny(&id, json!({ "reason": "x".repeat(20_000) })).is(413);
    deny("a-none%00", json!({})).is(404);
    deny(&id, json!({ "reason": " already refunded " })).is(200);
    assert!(text(&team.resume(&id)).contains("carol said no: already refunded"));
    assert!(ledger(&team.workspace).is_empty());
}

#[test]
fn a_yes_for_the_session_is_only_for_a_tool_that_asks_because_of_taint() {
    let team = Team::new("");
    let note = |text: &str| team.served.call(&team.agent, "note", json!({ "text": text }));
    let allow =
        |id: &str| answer(&team.served, id, "approve", json!({ "for_session": true })).bearer_auth(&team.approver);
    send(allow(&team.ask("1"))).is(422);
    send(allow(&approval_of(&note("first")))).is(200);
    assert_eq!(text(&note("second")), "second");
}

#[test]
fn arguments_reach_the_page_as_text_with_every_digit() {
    let team = Team::new("[tools.mirror]\nrisk = \"high\"");
    let id = approval_of(&team.served.call(&team.agent, "mirror", json!({ "count": 9_007_199_254_740_993_i64 })));
    let exact = "{\n  \"count\": 9007199254740993\n}";
    assert_eq!(team.read(&format!("/api/approvals/{id}"))["arguments"], exact);
    assert_eq!(team.read("/api/audit?tool=mirror")["records"][0]["arguments"], exact);
}

#[test]
fn tools_are_listed_with_their_grants_and_without_secrets() {
    let grant =
        "[[components.fetch.http]]\nurl = \"https://api.example/*\"\nheaders = { Authorization = \"Bearer ${KEY}\" }";
    let workspace = super::with_ledger(super::Workspace::new().init(), &format!("{TWO_OF_THREE}{grant}"));
    workspace.write(".env", "KEY=hunter2-hunter2");
    let listed = Team::of(workspace).read("/api/tools");
    let tool = |name: &str| listed["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
    assert_eq!((&tool("pay")["risk"], &tool("pay")["rules"][0]["id"]), (&json!("high"), &json!("big")));
    assert_eq!(tool("pay")["grants"], json!([["read, write", "out at /out"]]));
    assert_eq!(tool("fetch")["grants"], json!([["GET, HEAD", "https://api.example/*"]]));
    assert_eq!(tool("read_file")["not_granted"], json!(["files:read"]));
    assert_eq!((&tool("wipe")["hidden"], &tool("pay")["hidden"]), (&json!(true), &json!(false)));
    assert!(!listed.to_string().contains("hunter2"));
}

#[test]
fn requests_are_found_by_user_tool_session_and_state_and_answered_together_or_not_at_all() {
    let team = Team::new("");
    let [first, second] = ["1", "2"].map(|order| team.ask(order));
    let bobs = approval_of(&team.served.call(&team.workspace.token("bob", &[]), "note", json!({ "text": "x" })));
    let found = |query: &str| -> Vec<String> {
        let listed = team.read(&format!("/api/approvals?{query}"));
        listed.as_array().unwrap().iter().map(|one| one["id"].as_str().unwrap().to_owned()).collect()
    };
    let session = team.read(&format!("/api/approvals/{bobs}"))["session"].as_str().unwrap().to_owned();
    for query in ["user=bob", "tool=note", &format!("session={session}"), "offset=2"] {
        assert_eq!(found(query), [bobs.as_str()], "{query}");
    }
    assert_eq!(found("user=alice&limit=1"), [first.as_str()]);

    let approve = |ids: [&str; 2]| {
        let request = to(&team.served, Method::POST, "/api/answers").json(&json!({ "ids": ids, "approve": {} }));
        send(request.bearer_auth(&team.approver))
    };
    approve([&first, "a-none"]).is(404);
    assert!(found("state=approved").is_empty());
    approve([&first, &second]).is(200);
    team.resume(&first);
    assert_eq!(found("state=approved"), [second]);
}

#[test]
fn an_approval_is_known_to_be_uncovered_once_a_reload_adds_a_rule_against_it() {
    let team = Team::new("");
    let id = team.ask("1");
    team.workspace.run(&["approve", &id]).ok();
    let is_covered = || team.read(&format!("/api/approvals/{id}/standing"))["is_covered"] == true;
    assert!(is_covered());
    team.workspace.set_config(&ledger_config(TWO_OF_THREE));
    team.served.process.signal(Signal::HUP);
    eventually("the reload is seen", || (!is_covered()).then_some(()));
    assert!(text(&team.resume(&id)).contains("no longer covers"));
}
