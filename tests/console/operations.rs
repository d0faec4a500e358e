//! What an operator watches: health, metrics, logs, the webhook and the drain.

use std::{
    io::Write,
    net::TcpStream,
    sync::{Arc, Mutex},
};

use axum::{Json, Router, http::StatusCode, routing::post};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{ALLOW_NOTES, Served, Team, get, mock, send, with_ledger};
use crate::{
    mcp::serving::{Process, Reply, text},
    support::{Workspace, eventually},
};

#[test]
fn metrics_count_calls_and_name_tools_only_to_a_token_that_may_see_them() {
    let team = Team::new("");
    for tool in ["repeat", "repeat", "wipe", "made_up"] {
        team.served.call(&team.agent, tool, json!({}));
    }
    team.ask("1");
    let mut public = send(get(&team.served, "/metrics")).is(200);
    for line in ["calls_total{status=\"ok\"} 2", "call_duration_seconds_count 2", "approvals_pending 1", "store_up 1"] {
        public = public.says(&format!("\ntoolward_{line}\n"));
    }
    assert!(!["alice", "repeat", "pay"].iter().any(|name| public.text.contains(name)), "{}", public.text);
    let named = send(get(&team.served, "/metrics").bearer_auth(&team.agent));
    let named = named.says("toolward_tool_calls_total{tool=\"repeat\",status=\"ok\"} 2\n");
    assert!(!["alice", "wipe", "made_up"].iter().any(|name| named.text.contains(name)), "{}", named.text);
    send(get(&team.served, "/metrics").bearer_auth("tw_wrong")).is(401);
}

#[test]
fn json_logs_have_a_line_for_each_call_and_no_arguments() {
    let workspace = with_ledger(Workspace::new(), "");
    let token = workspace.token("alice", &[]);
    let process = Process::start(&mut workspace.command(&["--log-format", "json", "serve", "--http", "127.0.0.1:0"]));
    let url = process.logs("listening on ").split('"').next().unwrap().to_owned();
    let mut served = Served { process, url };
    served.call(&token, "repeat", json!({ "text": "private words" }));
    served.call(&token, "pay", json!({ "order": "private words", "amount": 1 }));
    served.process.signal(Signal::TERM);
    served.process.logs("draining");
    assert_eq!(served.process.exit_code(), Some(0));
    let log = served.process.stderr();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    let calls = lines.iter().filter(|line| line["message"] == "call");
    let calls: Vec<Value> = calls.map(|line| json!([line["user"], line["tool"], line["status"]])).collect();
    assert_eq!(calls, [json!(["alice", "repeat", "ok"]), json!(["alice", "pay", "pending"])]);
    assert!(!log.contains("private words") && !log.contains(&token), "{log}");
}

#[test]
fn the_webhook_is_told_once_of_each_waiting_call_even_if_it_fails_at_first() {
    let posts = Arc::<Mutex<Vec<Value>>>::default();
    let received = posts.clone();
    let receive = async move |Json(body): Json<Value>| {
        let mut posts = received.lock().unwrap();
        posts.push(body);
        if posts.len() == 1 { StatusCode::BAD_GATEWAY } else { StatusCode::OK }
    };
    let url = mock(|_| Router::new().route("/hook", post(receive)));
    let mut team =
        Team::new(&format!("[approvals]\nwebhook = \"{url}/hook\"\n[http]\nurl = \"https://tools.example\""));
    let id = team.ask("private words");
    assert_eq!(team.ask("private words"), id);
    team.served.call(&team.agent, "repeat", json!({}));
    team.served.process.signal(Signal::TERM);
    assert_eq!(team.served.process.exit_code(), Some(0));
    let posts = posts.lock().unwrap();
    let [failed, sent] = posts.as_slice() else { panic!("{posts:#?}") };
    assert_eq!(failed, sent);
    assert_eq!(json!([sent["id"], sent["user"], sent["tool"], sent["risk"]]), json!([id, "alice", "pay", "high"]));
    assert!(sent["text"].as_str().unwrap().contains("https://tools.example"));
    assert!(!sent.to_string().contains("private words"));
}

#[test]
fn sigterm_lets_a_running_call_finish_and_waits_for_no_idle_client() {
    let mut team = Team::new(&format!("{ALLOW_NOTES}[limits]\ntime = \"1h\""));
    let address = team.served.url.trim_start_matches("http://").to_owned();
    let session = team.served.session(&team.agent, json!({}));
    let stream = Reply::to(team.served.to_mcp(reqwest::Method::GET, &team.agent).header("mcp-session-id", session));
    assert_eq!(stream.status, 200);
    let (_silent, mut halfway) = (TcpStream::connect(&address).unwrap(), TcpStream::connect(&address).unwrap());
    halfway.write_all(b"GET / HTTP/1.1\r\nHo").unwrap();
    let result = std::thread::scope(|scope| {
        let call = scope.spawn(|| team.served.call(&team.agent, "note", json!({ "text": "slow", "wait_ms": 3000 })));
        eventually("the call is running", || team.workspace.audit(&["--status", "started"]).pop());
        team.served.process.signal(Signal::TERM);
        eventually("no more is accepted", || TcpStream::connect(&address).err());
        call.join().unwrap()
    });
    assert_eq!(text(&result), "slow");
    assert_eq!(team.served.process.exit_code(), Some(0));
    assert_eq!(team.workspace.audit(&["--status", "ok"]).len(), 1);
}

#[test]
fn an_address_in_use_is_a_usage_error() {
    let team = Team::new("");
    let address = team.served.url.trim_start_matches("http://");
    team.workspace.run(&["serve", "--http", address]).exits(2).says(&format!("cannot listen on {address}"));
}
