//! The HTTP transport: whose call it is, its limits, and how a call is stopped.

use futures::StreamExt;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{
    ENDLESS,
    serving::{Piped, Reply, Served, initialize, modern, request, text, tool_call},
    statuses,
};
use crate::support::{Workspace, eventually};

/// Begins a call that reports progress as it starts, and waits for that.
fn get_running(server: &Served, token: &str, session: &str, id: u64, tool: &str, arguments: Value) -> Reply {
    let params = json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": id } });
    let mut reply = server.post(token, Some(session), &request(id, "tools/call", params));
    assert_eq!(reply.next()["method"], "notifications/progress");
    reply
}

fn cancel(id: u64) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
}

#[test]
fn the_token_fixes_the_user_and_the_session_is_their_day() {
    let workspace = Workspace::new().guest("mcp-probe").config("[tools.ship]\nusers = [\"carol\"]\n");
    let server = Served::start(&workspace);
    let today = || jiff::Timestamp::now().strftime("%F").to_string();
    for (user, sees_ship) in [("bob", false), ("carol", true)] {
        let (token, before) = (workspace.token(user, &[]), today());
        let who = server.call(&token, "whoami", json!({}));
        assert!([before, today()].iter().any(|day| text(&who) == format!("{user} in mcp-{day}-{user}")), "{who}");
        let listed = server.post(&token, None, &request(1, "tools/list", modern(json!({}), &json!({})))).next();
        assert_eq!(listed["result"]["cacheScope"], "private");
        assert_eq!(listed.to_string().contains("\"ship\""), sees_ship);
    }
    assert_eq!(server.post("wrong", None, &initialize("2025-11-25", json!({}))).status, 401);
}

#[test]
fn a_session_works_only_with_its_own_users_token() {
    let workspace = Workspace::new().guest("mcp-probe").config(ENDLESS);
    let (alice, bob) = (workspace.token("alice", &[]), workspace.token("bob", &[]));
    let server = Served::start(&workspace);
    let session = server.session(&alice, json!({}));
    let mut napping = get_running(&server, &alice, &session, 1, "nap", json!({ "ms": 1000 }));

    assert_eq!(server.post(&bob, Some(&session), &request(2, "tools/list", json!({}))).status, 404);
    assert_eq!(Reply::to(server.to_mcp(Method::GET, &bob).header("mcp-session-id", &session)).status, 404);
    assert_eq!(server.post(&bob, Some(&session), &cancel(1)).status, 404);
    assert_eq!(server.post(&bob, Some(&server.session(&bob, json!({}))), &cancel(1)).status, 202);
    assert_eq!(text(&napping.next()["result"]), "rested");
}

#[test]
fn a_cancellation_or_a_disconnect_stops_the_call() {
    let workspace = Workspace::new().guest("mcp-probe").config(ENDLESS);
    let (token, server) = (workspace.token("alice", &[]), Served::start(&workspace));
    let session = server.session(&token, json!({}));
    let mut spinning = get_running(&server, &token, &session, 1, "spin", json!({}));
    assert_eq!(server.post(&token, Some(&session), &cancel(1)).status, 202);
    assert_eq!(spinning.next()["result"]["_meta"]["toolward/status"], "cancelled");

    drop(get_running(&server, &token, &session, 2, "spin", json!({})));
    // With no progress token, this client leaves before it has had any of the response.
    let silent = request(3, "tools/call", tool_call("spin", json!({}))).to_string();
    let impatient = server.to_mcp(Method::POST, &token).body(silent).timeout(std::time::Duration::from_secs(2));
    assert!(super::serving::wait(async { impatient.send().await }).unwrap_err().is_timeout());
    eventually("all are cancelled", || (statuses(&workspace, "spin") == ["cancelled"; 3]).then_some(()));
}

#[test]
fn large_arguments_pass_and_what_is_past_a_limit_is_refused() {
    let workspace = Workspace::new().guest("mcp-probe");
    let (token, server) = (workspace.token("alice", &[]), Served::start(&workspace));
    let measured = server.call(&token, "measure", json!({ "text": "x".repeat(5_000_000) }));
    assert_eq!(measured["structuredContent"]["bytes"], 5_000_000);

    let post = |body: reqwest::Body| Reply::to(server.to_mcp(Method::POST, &token).body(body));
    let in_chunks = |text: String| reqwest::Body::wrap_stream(futures::stream::iter([Ok::<_, String>(text)]));
    let nested = |levels: usize| {
        let call = request(1, "tools/call", tool_call("measure", json!({ "text": "HERE" }))).to_string();
        call.replace("\"HERE\"", &("[".repeat(levels) + &"]".repeat(levels)))
    };
    assert!(text(&post(in_chunks(nested(100))).next()["result"]).contains("nest over 64 levels"));
    let mut too_deep = post(nested(40_000).into());
    assert_eq!((too_deep.status, &too_deep.next()["error"]["code"]), (400, &json!(-32700)));
    assert_eq!(post(in_chunks(" ".repeat((16 << 20) + 1))).status, 413);
    assert_eq!(post("{".into()).status, 400);
    let mut twice = post(nested(1).replace("[]", r#""a","text":"b""#).into());
    let reply = twice.next();
    assert!(twice.status == 400 && reply["id"] == 1 && reply.to_string().contains("appears twice"), "{reply}");

    // A declared length is refused before any of the body is sent.
    let never = reqwest::Body::wrap_stream(futures::stream::pending::<Result<String, String>>());
    let mut declared = Reply::to(server.to_mcp(Method::POST, &token).header("content-length", 17 << 20).body(never));
    assert_eq!(declared.status, 413);
    assert!(declared.next()["error"]["message"].as_str().unwrap().contains("16 MiB"));
}

#[test]
fn a_user_with_no_room_is_refused_at_once_while_others_are_served() {
    let workspace = Workspace::new().guest("mcp-probe").config(ENDLESS);
    let (alice, bob) = (workspace.token("alice", &[]), workspace.token("bob", &[]));
    let server = Served::start(&workspace);
    let session = server.session(&alice, json!({}));
    // Each of these counts as 32 requests.
    let fill = |id: u64| {
        let params = json!({ "name": "nap", "arguments": { "ms": 3_000_000 }, "_meta": { "progressToken": id } });
        let body = request(id, "tools/call", params).to_string() + &" ".repeat((8 << 20) - 1000);
        let mut reply = Reply::to(server.to_mcp(Method::POST, &alice).header("mcp-session-id", &session).body(body));
        assert_eq!(reply.next()["method"], "notifications/progress");
        reply
    };
    let _napping: Vec<_> = (0..8).map(fill).collect();

    let whoami = request(9, "tools/call", tool_call("whoami", json!({})));
    let refused = server.post(&alice, Some(&session), &whoami);
    assert_eq!((refused.status, refused.headers["retry-after"].to_str().unwrap()), (429, "1"));
    assert_eq!(server.call(&bob, "whoami", json!({}))["isError"], false);
    assert_eq!(server.post(&alice, Some(&session), &cancel(0)).status, 202);
    eventually("there is room", || (server.post(&alice, Some(&session), &whoami).status == 200).then_some(()));
}

#[test]
fn a_signal_lets_a_call_finish_and_ends_the_open_streams() {
    let workspace = Workspace::new().guest("mcp-probe");
    let (token, mut server) = (workspace.token("alice", &[]), Served::start(&workspace));
    let session = server.session(&token, json!({}));
    let _stream = Reply::to(server.to_mcp(Method::GET, &token).header("mcp-session-id", &session));
    let listen = modern(json!({ "notifications": { "toolsListChanged": true } }), &json!({}));
    let mut listening = server.post(&token, None, &request(5, "subscriptions/listen", listen));
    assert_eq!(listening.next()["method"], "notifications/subscriptions/acknowledged");
    let mut napping = get_running(&server, &token, &session, 1, "nap", json!({ "ms": 500 }));

    server.process.signal(Signal::TERM);
    assert_eq!(text(&napping.next()["result"]), "rested");
    assert_eq!(listening.next()["id"], 5);
    assert_eq!(server.process.exit_code(), Some(0));
}

#[test]
fn bodies_of_no_declared_length_take_only_the_room_that_they_use() {
    let workspace = Workspace::new().guest("mcp-probe");
    let (token, server) = (workspace.token("alice", &[]), Served::start(&workspace));
    let call = request(1, "tools/call", tool_call("measure", json!({ "text": "x".repeat(10_000) }))).to_string();
    // None of the bodies ends until all have begun.
    let all_begun = std::sync::Arc::new(tokio::sync::Barrier::new(32));
    let send = |_| {
        let all_begun = all_begun.clone();
        let end = futures::stream::once(async move {
            all_begun.wait().await;
            Ok::<_, String>(" ".to_owned())
        });
        let body = reqwest::Body::wrap_stream(futures::stream::iter([Ok(call.clone())]).chain(end));
        let request = server.to_mcp(Method::POST, &token).body(body);
        async { request.send().await }
    };
    let replies = super::serving::wait(futures::future::join_all((0..32).map(send)));
    assert_eq!(replies.into_iter().map(|reply| reply.unwrap().status().as_u16()).collect::<Vec<_>>(), [200; 32]);
}

#[test]
fn users_who_hold_all_that_they_may_leave_room_and_a_sandbox_for_another() {
    let workspace = Workspace::new().guest("mcp-probe").config(ENDLESS);
    let server = Served::start(&workspace);
    // Once its call runs, a reply has begun. Until then the request is open, or has been refused.
    let params = json!({ "name": "nap", "arguments": { "ms": 3_000_000 }, "_meta": { "progressToken": 1 } });
    let nap = request(1, "tools/call", params);
    let (sender, replies) = std::sync::mpsc::channel();
    let mut open = Vec::new();
    for (user, sandboxes) in [("alice", 68), ("bob", 13)] {
        let token = workspace.token(user, &[]);
        for _ in 0..257 {
            let (sent, sender) = (server.to_mcp(Method::POST, &token).json(&nap), sender.clone());
            super::serving::wait(async { drop(tokio::spawn(async move { sender.send(sent.send().await) })) });
        }
        let begun: Vec<_> = replies.iter().take(sandboxes + 1).map(Result::unwrap).collect();
        assert_eq!(begun.iter().filter(|reply| reply.status() == 429).count(), 1);
        open.push(begun);
    }
    assert!(text(&server.call(&workspace.token("carol", &[]), "whoami", json!({}))).starts_with("carol"));
}

#[cfg(target_os = "linux")]
#[test]
fn no_message_takes_more_than_ten_times_its_size_or_64_mib() {
    let workspace = Workspace::on_sqlite().guest("mcp-probe");
    let token = workspace.token("alice", &[]);
    let many = |item: &str, count| format!("[{}0]", format!("{item},").repeat(count));
    let call = |text: String| {
        format!(r#""id":1,"method":"tools/call","params":{{"name":"measure","arguments":{{"text":{text}}}}}"#)
    };
    let ping = |text: String| format!(r#""id":1,"method":"ping","params":{{"_meta":{{"a":{text}}}}}"#);
    let keys = |count| format!(r#"{{{}"":0}}"#, (0..count).map(|key| format!(r#""{key:x}":"a","#)).collect::<String>());
    let cases = [
        (call(many(r#"{"":0}"#, 2_200_000)), true),
        (ping(many("[]", 5_000_000)), true),
        (format!(r#""method":"ping","id":{}"#, many(r#"{"":0}"#, 2_200_000)), true),
        (call(keys(240_000)), true),
        // These are just within the limit.
        (call(many(r#"{"":0}"#, 29_900)), false),
        (ping(many(r#"{"":0}"#, 29_900)), false),
        (call(keys(39_900)), false),
        (ping(keys(39_900)), false),
        (call(many(r#""a""#, 119_900)), false),
        (call(format!("{:?}", "x".repeat(15 << 20))), false),
    ];
    let mut too_much = Vec::new();
    for (fields, has_too_many_values) in cases {
        let message = format!(r#"{{"jsonrpc":"2.0",{fields}}}"#);
        let (server, mut piped) = (Served::start(&workspace), Piped::start(&workspace));
        server.call(&token, "measure", json!({ "text": "" }));
        piped.call("measure", json!({ "text": "" }));
        let before = [server.process.peak_memory(), piped.process.peak_memory()];
        piped.send(&message);
        let replies = [Reply::to(server.to_mcp(Method::POST, &token).body(message.clone())).next(), piped.next()];
        let after = [server.process.peak_memory(), piped.process.peak_memory()];
        for (transport, reply) in replies.iter().enumerate() {
            assert_eq!(reply.to_string().contains("send fewer"), has_too_many_values, "{:.300}", reply.to_string());
            let grown = after[transport] - before[transport];
            if grown > (10 * message.len()).max(64 << 20) {
                too_much.push(format!("{} MiB on transport {transport} for {message:.110}", grown >> 20));
            }
        }
    }
    assert!(too_much.is_empty(), "{too_much:#?}");
}

#[test]
fn a_decline_from_codex_leaves_the_call_waiting_since_nobody_may_have_seen_it() {
    let workspace = Workspace::new().guest("mcp-probe");
    let (token, server) = (workspace.token("alice", &[]), Served::start(&workspace));
    for (client, status, noes) in [("codex-mcp-client", "pending", 0), ("another", "denied", 1)] {
        let mut hello = initialize("2025-11-25", json!({ "elicitation": {} }));
        hello["params"]["clientInfo"]["name"] = client.into();
        let session = server.post(&token, None, &hello).headers["mcp-session-id"].to_str().unwrap().to_owned();
        let ship = request(1, "tools/call", tool_call("ship", json!({ "order": client })));
        let mut call = server.post(&token, Some(&session), &ship);
        let decline = json!({ "jsonrpc": "2.0", "id": call.next()["id"], "result": { "action": "decline" } });
        assert_eq!(server.post(&token, Some(&session), &decline).status, 202);
        assert_eq!(call.next()["result"]["_meta"]["toolward/status"], status);
        assert_eq!(workspace.audit(&["--status", "rejected"]).len(), noes);
    }
}
