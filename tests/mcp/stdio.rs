//! The stdio transport: its streams, its bad input, its pace and its end.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    net::Shutdown,
    os::{fd::OwnedFd, unix::net::UnixStream},
};

use rustix::{fs::OFlags, process::Signal};
use serde_json::{Value, json};

use super::{
    ENDLESS,
    serving::{LEGACY, Piped, Process, initialize, request, text, tool_call},
    statuses,
};
use crate::support::{Ran, Workspace, eventually};

/// A handshake, and then calls that each echo their id.
fn script(calls: u64) -> String {
    let call = |id: u64| request(id, "tools/call", tool_call("echo", json!({ "text": id.to_string() })));
    std::iter::once(initialize(LEGACY, json!({})))
        .chain((1..=calls).map(call))
        .map(|line| format!("{line}\n"))
        .collect()
}

#[track_caller]
fn assert_echoed(output: &str, calls: u64) {
    let replies: Vec<Value> = output.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(replies.iter().all(|reply| text(&reply["result"]).parse().ok() == reply["id"].as_u64()), "{output}");
    let ids: BTreeSet<_> = replies.iter().map(|reply| reply["id"].as_u64().unwrap()).collect();
    assert_eq!((replies.len() as u64, ids), (calls, (1..=calls).collect()));
}

#[test]
fn every_request_is_answered_and_recorded_when_stdin_closes_right_after_them() {
    let workspace = Workspace::new().guest("basic");
    assert_echoed(&Ran::fed(&mut workspace.command(&["serve"]), script(1500)).ok().stdout, 1500);
    assert_eq!(statuses(&workspace, "echo"), vec!["ok"; 1500]);
}

#[test]
fn files_work_as_streams_with_a_byte_order_mark_crlf_and_no_last_newline() {
    let workspace = Workspace::new().guest("basic");
    let input = workspace.write("in", format!("\u{feff}{}", script(3).trim_end().replace('\n', "\r\n\r\n")));
    let output = workspace.write("out", "");
    Ran::of(workspace.command(&["serve"]).stdin(File::open(input).unwrap()).stdout(File::create(&output).unwrap()))
        .ok();
    assert_echoed(&fs::read_to_string(output).unwrap(), 3);
}

#[test]
fn one_socket_works_as_both_streams_and_is_left_blocking() {
    let workspace = Workspace::new().guest("basic");
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let copy = || OwnedFd::from(theirs.try_clone().unwrap());
    let mut server = Process::start(workspace.command(&["serve"]).stdin(copy()).stdout(copy()));
    ours.write_all(script(3).as_bytes()).unwrap();
    ours.shutdown(Shutdown::Write).unwrap();
    assert_echoed(&BufReader::new(ours).lines().take(4).map(|line| line.unwrap() + "\n").collect::<String>(), 3);
    assert_eq!(server.exit_code(), Some(0));
    assert!(!rustix::fs::fcntl_getfl(&theirs).unwrap().contains(OFlags::NONBLOCK));
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_is_served() {
    let workspace = Workspace::new().guest("basic");
    let mut client = Piped::start(&workspace);
    let call = |id, arguments: &str| {
        format!(r#"{{"jsonrpc":"2.0",{id}"method":"tools/call","params":{{"name":"echo","arguments":{arguments}}}}}"#)
    };
    let huge = format!(r#"{{"text":"{}"}}"#, "x".repeat(17 << 20));
    let deep = format!(r#"{{"text":{}{}}}"#, "[".repeat(40_000), "]".repeat(40_000));
    let id_last = format!(r#"{},"id":"last"}}"#, call("", &huge).strip_suffix('}').unwrap());
    for (line, id, code, says) in [
        ("not json".to_owned(), json!(null), -32700, "cannot be read as JSON"),
        (r#"{"id":5}"#.to_owned(), json!(5), -32600, "not a JSON-RPC message"),
        (call(r#""id":6,"#, "[1]"), json!(6), -32602, "invalid parameters"),
        (call(r#""id":7,"#, &deep), json!(7), -32700, "recursion limit"),
        (call(r#""id":8,"#, &huge), json!(8), -32600, "16 MiB"),
        (call(r#""id":10,"#, r#"{"text":"a","te\u0078t":"b"}"#), json!(10), -32600, "appears twice"),
        (call(r#""id":11,"#, r#"{},"name":"other""#), json!(11), -32600, "appears twice"),
        (call(r#""id":12,"#, r#"{"a":{"$serde_json::private::RawValue":"1"}}"#), json!(12), -32600, "private"),
        (id_last, json!("last"), -32600, "16 MiB"),
        (request(9, "resources/read", json!({ "uri": "file:///" })).to_string(), json!(9), -32601, "resources/read"),
    ] {
        client.send(&line);
        let reply = client.next();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)), "{reply}");
        assert!(reply["error"]["message"].as_str().unwrap().contains(says), "{reply}");
        assert_eq!(text(&client.call("echo", json!({ "text": "still here" }))), "still here");
    }
}

#[test]
fn a_tool_that_prints_does_not_disturb_stdout() {
    let workspace = Workspace::new().guest("mcp-probe");
    let mut client = Piped::start(&workspace);
    assert_eq!(text(&client.call("chatter", json!({}))), "printed");
    assert_eq!(client.ask("ping", json!({}))["result"], json!({}));
}

#[test]
fn an_echo_is_answered_while_eight_calls_spin_and_cancelled_calls_get_no_reply() {
    let workspace = Workspace::new().guest("basic").guest("mcp-probe").config(ENDLESS);
    let mut client = Piped::start(&workspace);
    let spinning: Vec<_> = (0..8).map(|_| client.get_running("spin", json!({}))).collect();
    assert_eq!(text(&client.call("echo", json!({ "text": "through" }))), "through");
    for id in spinning {
        client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }));
    }
    eventually("all are cancelled", || (statuses(&workspace, "spin") == ["cancelled"; 8]).then_some(()));
    assert_eq!(text(&client.call("echo", json!({ "text": "next" }))), "next");
}

#[test]
fn a_client_that_disconnects_leaves_nothing_running() {
    let workspace = Workspace::new().guest("mcp-probe").config(ENDLESS);
    let mut client = Piped::start(&workspace);
    client.get_running("spin", json!({}));
    client.stdin = None;
    assert_eq!(client.next()["result"]["_meta"]["toolward/status"], "cancelled");
    assert_eq!(client.process.exit_code(), Some(0));
    assert_eq!(statuses(&workspace, "spin"), ["cancelled"]);
}

#[test]
fn a_signal_lets_running_calls_finish_and_a_second_cancels_them() {
    let workspace = Workspace::new().guest("mcp-probe").config(ENDLESS);
    let mut client = Piped::start(&workspace);
    client.get_running("nap", json!({ "ms": 3_000_000 }));
    client.get_running("nap", json!({ "ms": 500 }));
    client.process.signal(Signal::TERM);
    assert_eq!(text(&client.next()["result"]), "rested");
    client.process.signal(Signal::INT);
    assert_eq!(client.process.exit_code(), Some(0));
    assert_eq!(statuses(&workspace, "nap"), ["ok", "cancelled"]);
}

#[test]
fn a_configuration_that_does_not_fit_the_tools_ends_the_server() {
    let workspace = Workspace::new().guest("basic").config("[tools.ecko]\nrisk = \"high\"\n");
    let mut client = Piped::spawn(&mut workspace.command(&["serve"]));
    assert_eq!(client.process.exit_code(), Some(2));
    client.process.logs("ecko");
    Ran::fed(&mut workspace.command(&["serve"]), script(1)).exits(2).says("echo");
}

#[cfg(target_os = "linux")]
#[test]
fn memory_and_open_files_stay_flat_over_many_calls() {
    let workspace = Workspace::on_sqlite().guest("basic");
    let mut client = Piped::start(&workspace);
    let process = format!("/proc/{}", client.process.child.id());
    let mut after_calls = |batches| {
        for _ in 0..batches {
            let filler = "x".repeat(8 << 10);
            (0..32).for_each(|_| _ = client.begin("tools/call", tool_call("echo", json!({ "text": filler }))));
            (0..32).for_each(|_| assert_eq!(text(&client.next()["result"]), filler));
        }
        let pages: u64 =
            fs::read_to_string(format!("{process}/statm")).unwrap().split(' ').nth(1).unwrap().parse().unwrap();
        (pages * 4096, fs::read_dir(format!("{process}/fd")).unwrap().count())
    };
    let (before, after) = (after_calls(30), after_calls(100));
    // Keeping each call's text once would take 25 MiB.
    assert!(after.0 < before.0 + (12 << 20) && after.1 <= before.1 + 4, "{before:?} grew to {after:?}");
}

#[test]
fn a_client_that_keeps_being_refused_is_turned_away_before_it_is_recorded() {
    let workspace = Workspace::on_sqlite().guest("basic");
    let mut client = Piped::start(&workspace);
    (0..3000).for_each(|_| _ = client.begin("tools/call", tool_call("no_such_tool", json!({}))));
    let errors: Vec<_> =
        (0..3000).filter_map(|_| client.next()["error"]["message"].as_str().map(String::from)).collect();
    assert!(errors.len() > 500 && errors[0].contains("try again in"), "{} errors", errors.len());
    assert_eq!(workspace.audit(&[]).len(), 3000 - errors.len());
}
