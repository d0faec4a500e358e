//! Calls that need a yes: asked in the client, or left in the queue.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
};

use serde_json::{Value, json};

use super::{
    serving::{LEGACY, Piped, Served, modern, request, text, tool_call},
    statuses,
};
use crate::support::{Workspace, eventually};

fn elicits() -> Value {
    json!({ "elicitation": {} })
}

fn accept() -> Value {
    json!({ "action": "accept", "content": { "approve": true } })
}

fn ship(order: &str) -> Value {
    tool_call("ship", json!({ "order": order }))
}

fn response(question: &Value, answer: &Value) -> Value {
    assert_eq!(question["method"], "elicitation/create", "{question}");
    json!({ "jsonrpc": "2.0", "id": question["id"], "result": answer })
}

fn retry(mut call: Value, state: &Value, answer: Value) -> Value {
    (call["requestState"], call["inputResponses"]) = (state.clone(), json!({ "confirm": answer }));
    request(2, "tools/call", modern(call, &elicits()))
}

fn pending_id(result: &Value) -> &str {
    assert!(result["isError"] == true && result["_meta"]["toolward/status"] == "pending", "{result}");
    result["_meta"]["toolward/approval"].as_str().unwrap()
}

fn eliciting_client(workspace: &Workspace) -> Piped {
    Piped::spawn(&mut workspace.command(&["serve"])).greet(LEGACY, elicits())
}

fn runs(workspace: &Workspace) -> usize {
    statuses(workspace, "ship").iter().filter(|status| *status == "ok").count()
}

#[test]
fn a_pending_call_is_resumed_once_by_its_own_user_after_the_operator_approves() {
    let workspace = Workspace::new().guest("mcp-probe");
    let mut client = Piped::start(&workspace);
    let pending = client.call("ship", json!({ "order": "7" }));
    let id = pending_id(&pending);
    assert!(text(&pending).contains(&format!(r#"resume_call with {{"id": "{id}"}}"#)), "{pending}");
    client.process.logs(&format!("toolward approve {id}"));
    assert_eq!(client.process.logs("for --dir, is "), workspace.dir.to_str().unwrap());
    assert!(!text(&pending).contains(workspace.dir.to_str().unwrap()));
    assert_eq!(pending_id(&client.call("resume_call", json!({ "id": id }))), id);

    workspace.run(&["approve", id]).ok();
    let mut stranger = Piped::spawn(&mut workspace.command(&["--user", "bob", "serve"])).greet(LEGACY, json!({}));
    assert!(text(&stranger.call("resume_call", json!({ "id": id }))).starts_with("denied"));
    assert_eq!(text(&client.call("resume_call", json!({ "id": id }))), "shipped 7");
    assert!(text(&client.call("resume_call", json!({ "id": id }))).starts_with("denied"));
    assert_eq!(runs(&workspace), 1);
}

#[test]
fn only_an_accepted_dialog_runs_the_call() {
    let workspace = Workspace::new().guest("mcp-probe");
    let mut client = eliciting_client(&workspace);
    for (order, answer, says) in [
        ("1", accept(), "shipped 1"),
        ("2", json!({ "action": "decline" }), "denied"),
        ("3", json!({ "action": "accept", "content": { "approve": false } }), "denied"),
        ("4", json!({ "action": "accept", "content": { "approve": "no" } }), "denied"),
        ("5", json!({ "action": "cancel" }), "pending"),
        ("6", json!({ "action": "shrug" }), "pending"),
        ("7", json!({ "action": "accept", "content": { "approve": true, "for_session": true } }), "pending"),
    ] {
        client.begin("tools/call", ship(order));
        client.send(&response(&client.next(), &answer));
        let reply = client.next();
        assert!(text(&reply["result"]).starts_with(says), "{answer}: {reply}");
    }
    assert_eq!(runs(&workspace), 1);
}

#[test]
fn the_dialog_shows_hidden_characters_and_gives_way_to_an_answer_from_the_queue() {
    let workspace = Workspace::new().guest("mcp-probe");
    let mut client = eliciting_client(&workspace);
    client.begin("tools/call", ship("a\u{202e}b\u{e0041}"));
    let question = client.next();
    let message = question["params"]["message"].as_str().unwrap();
    assert!(message.contains(r#""order": "a\u202eb\udb40\udc41""#) && message.contains("high risk"), "{message}");

    let queue = workspace.run(&["approvals", "--json"]).json();
    workspace.run(&["approve", queue[0]["id"].as_str().unwrap()]).ok();
    assert_eq!(client.next()["params"]["requestId"], question["id"]);
    assert!(text(&client.next()["result"]).starts_with("shipped"));
}

#[test]
fn a_low_risk_tool_can_be_allowed_for_the_session() {
    let workspace = Workspace::new().guest("mcp-probe");
    let mut client = eliciting_client(&workspace);
    client.begin("tools/call", tool_call("jot", json!({ "text": "a" })));
    let question = client.next();
    assert_eq!(question["params"]["requestedSchema"]["properties"]["for_session"]["default"], false);
    client.send(&response(&question, &json!({ "action": "accept", "content": { "for_session": true } })));
    assert_eq!(text(&client.next()["result"]), "jotted a");
    assert_eq!(text(&client.call("jot", json!({ "text": "b" }))), "jotted b");
    pending_id(&Piped::start(&workspace).call("jot", json!({ "text": "c" })));
}

#[test]
fn named_approvers_and_arguments_too_long_to_show_go_to_the_queue() {
    let rule = "[[rules]]\ntool = \"ship\"\nthen = \"ask\"\napprovers = [\"carol\"]\n";
    let workspace = Workspace::new().guest("mcp-probe").config(rule);
    let mut client = eliciting_client(&workspace);
    pending_id(&client.call("ship", json!({ "order": "1" })));
    pending_id(&client.ask("tools/call", modern(ship("2"), &elicits()))["result"]);
    pending_id(&client.call("jot", json!({ "text": "x".repeat(100_000) })));
}

#[test]
fn request_state_works_once_on_any_replica_and_only_for_its_user_and_call() {
    let workspace = Workspace::new().guest("mcp-probe");
    let (alice, bob) = (workspace.token("alice", &[]), workspace.token("bob", &[]));
    let (first, second) = (Served::start(&workspace), Served::start(&workspace));
    let asked = first.post(&alice, None, &request(1, "tools/call", modern(ship("7"), &elicits()))).next();
    assert_eq!(asked["result"]["inputRequests"]["confirm"]["method"], "elicitation/create");
    let state = &asked["result"]["requestState"];
    let id = &workspace.run(&["approvals", "--json"]).json()[0]["id"];

    let altered = json!(format!("{}A", state.as_str().unwrap()));
    let other_tool = tool_call("jot", json!({ "text": "7" }));
    for (token, call, state) in
        [(&alice, ship("7"), id), (&alice, ship("7"), &altered), (&bob, ship("7"), state), (&alice, other_tool, state)]
    {
        assert_eq!(second.post(token, None, &retry(call, state, accept())).next()["error"]["code"], -32602);
    }
    let unsigned = second
        .post(
            &alice,
            None,
            &request(1, "tools/call", {
                let mut call = modern(ship("7"), &elicits());
                call["inputResponses"] = json!({ "confirm": accept() });
                call
            }),
        )
        .next();
    assert_eq!(unsigned["result"]["resultType"], "input_required");
    pending_id(&second.post(&alice, None, &retry(ship("8"), state, accept())).next()["result"]);
    assert_eq!(runs(&workspace), 0);

    assert_eq!(text(&second.post(&alice, None, &retry(ship("7"), state, accept())).next()["result"]), "shipped 7");
    assert_eq!(first.post(&alice, None, &retry(ship("7"), state, accept())).next()["error"]["code"], -32602);
    assert_eq!(runs(&workspace), 1);
}

#[test]
fn a_declined_request_state_cannot_be_turned_into_a_yes() {
    let workspace = Workspace::new().guest("mcp-probe");
    let mut client = Piped::spawn(&mut workspace.command(&["serve"]));
    let state = client.ask("tools/call", modern(ship("7"), &elicits()))["result"]["requestState"].take();
    client.send(&retry(ship("7"), &state, json!({ "action": "decline" })));
    assert!(text(&client.next()["result"]).starts_with("denied"));
    client.send(&retry(ship("7"), &state, accept()));
    assert_eq!(client.next()["result"]["isError"], true);
    assert_eq!(runs(&workspace), 0);
}

#[test]
fn a_session_is_asked_on_one_replica_and_answers_on_another() {
    let workspace = Workspace::new().guest("mcp-probe");
    let (alice, bob) = (workspace.token("alice", &[]), workspace.token("bob", &[]));
    let (first, second) = (Served::start(&workspace), Served::start(&workspace));
    let session = second.session(&alice, elicits());
    let mut call = first.post(&alice, Some(&session), &request(1, "tools/call", ship("7")));
    let yes = response(&call.next(), &accept());

    assert_eq!(second.post(&bob, Some(&session), &yes).status, 404);
    assert_eq!(second.post(&bob, Some(&second.session(&bob, elicits())), &yes).status, 400);
    assert_eq!(second.post(&alice, Some(&session), &yes).status, 202);
    assert_eq!(text(&call.next()["result"]), "shipped 7");
    assert_eq!(second.post(&alice, Some(&session), &yes).status, 400);
    assert_eq!(runs(&workspace), 1);

    let mut call = first.post(&alice, Some(&session), &request(2, "tools/call", ship("8")));
    first.post(&alice, Some(&session), &response(&call.next(), &json!({ "action": "cancel" })));
    pending_id(&call.next()["result"]);
}

#[test]
fn the_webhook_hears_of_a_dismissed_dialog_but_not_of_an_answered_one() {
    let hook = TcpListener::bind("127.0.0.1:0").unwrap();
    hook.set_nonblocking(true).unwrap();
    let config = format!("[approvals]\nwebhook = \"http://{}/\"\n", hook.local_addr().unwrap());
    let workspace = Workspace::new().guest("mcp-probe").config(&config);
    let mut client = eliciting_client(&workspace);
    let results = [("1", accept()), ("2", json!({ "action": "cancel" }))].map(|(order, answer)| {
        client.begin("tools/call", ship(order));
        client.send(&response(&client.next(), &answer));
        client.next()["result"].take()
    });
    let (post, _) = eventually("the webhook is called", || hook.accept().ok());
    post.set_nonblocking(false).unwrap();
    let head_and_body = BufReader::new(post).split(b'}').next().unwrap().unwrap();
    assert!(String::from_utf8(head_and_body).unwrap().contains(pending_id(&results[1])));
}
