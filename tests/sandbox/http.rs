//! The HTTP gateway. Every URL here leads to a server that the test started; hosts and addresses
//! that must be refused are tested on the matcher and the filter, in their own crates.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{
    assert_ends, assert_limit, assert_not_permitted,
    server::{Server, respond},
    text_of, unguarded,
};
use crate::support::{Ran, Workspace, eventually};

/// `more` continues the grant's table.
pub fn granting(url: &str, more: &str) -> Workspace {
    unguarded(&["dialler"], &format!("[[components.dialler.http]]\nurl = \"{url}\"\n{more}"))
}

#[test]
fn a_granted_request_is_sent_and_recorded_under_its_call() {
    let server = Server::saying("hello");
    let workspace = granting(&format!("{}/api/*", server.url), "methods = [\"POST\"]");
    let url = format!("{}/api/items?a=1%2B2", server.url);
    assert_ends(&workspace.call("dial", json!({"url": url, "method": "POST", "body_bytes": 300_000})), "ok", "hello");
    let [request] = &server.requests()[..] else { panic!() };
    assert!(request.starts_with("POST /api/items?a=1%2B2 HTTP/1.1") && request.ends_with(&"b".repeat(300_000)));
    assert_eq!(
        workspace.audit(&[]).last().unwrap()["requests"],
        json!([{"method": "POST", "url": url, "status": 200}])
    );
}

#[test]
fn without_a_grant_nothing_is_sent_and_the_hint_is_the_grant_that_works() {
    let server = Server::saying("hello");
    let workspace = unguarded(&["dialler"], "");
    let arguments = json!({"url": format!("{}/news", server.url), "method": "PUT"});
    let ran = workspace.call_with(&[], "dial", arguments.clone());
    assert_not_permitted(&ran.json());
    assert_eq!(server.connections(), 0);
    assert_eq!(workspace.audit(&[]).last().unwrap()["requests"][0]["error"], "not permitted");

    let (_, lines) = ran.stderr.split_once("add to toolward.toml:").unwrap();
    workspace.set_config(&format!("autonomy = \"autonomous\"\n{lines}"));
    assert_ends(&workspace.call("dial", arguments), "ok", "hello");
}

#[test]
fn another_port_scheme_method_user_or_path_is_never_sent() {
    let (server, other) = (Server::saying("granted"), Server::saying("other"));
    let (url, port) = (&server.url, server.port);
    let workspace = granting(&format!("{url}/public/{{user}}/*"), "");
    let paths = [
        "/private",
        "/PUBLIC/alice/x",
        "/public/bob/x",
        "/public/alice2/x",
        "/public/alice/../../private",
        "/public/alice/%2e%2e/bob/x",
        "/public/alice/.%2E/bob/x",
        "/public/alice/..%2fbob/x",
        "/public/alice/%252e%252e/bob/x",
        "/public/alice/..;/bob/x",
        "/public/alice/..\\bob/x",
        "//public/alice/x",
        "/private?/public/alice/x",
    ];
    let elsewhere = [
        format!("{}/public/alice/x", other.url),
        format!("https://127.0.0.1:{port}/public/alice/x"),
        format!("http://admin@127.0.0.1:{port}/public/alice/x"),
        format!("http://127.0.0.1:{port}@127.0.0.1:{}/public/alice/x", other.port),
    ];
    let dial = |url: &str, method| {
        workspace.call_with(&["--user", "alice"], "dial", json!({"url": url, "method": method})).json()
    };
    for url in paths.map(|path| format!("{url}{path}")).iter().chain(&elsewhere) {
        assert_not_permitted(&dial(url, "GET"));
    }
    for method in ["POST", "DELETE", "CONNECT"] {
        assert_not_permitted(&dial(&format!("{url}/public/alice/x"), method));
    }
    assert_eq!((server.connections(), other.connections()), (0, 0));

    assert_ends(&dial(&format!("{url}/public/bob/../alice/x"), "GET"), "ok", "granted");
    assert!(server.requests()[0].starts_with("GET /public/alice/x "), "what was matched is what is sent");
}

#[test]
fn a_tool_that_needs_only_to_read_cannot_use_a_grant_to_post() {
    let server = Server::saying("hello");
    let workspace = granting(&format!("{}/*", server.url), "methods = [\"GET\", \"POST\"]");
    assert_not_permitted(&workspace.call("follow", json!({"url": server.url, "method": "POST"})));
    assert_eq!(server.connections(), 0);
}

#[test]
fn headers_cannot_change_the_host_the_path_or_the_method() {
    let server = Server::saying("hello");
    let workspace = granting(&format!("{}/*", server.url), "");
    text_of(&workspace.call("dial", json!({"url": server.url, "headers": {"Host": "forged.invalid"}})), "failed");
    assert_eq!(server.connections(), 0);

    let names = ["X-Forwarded-Host", "X_Forwarded_Host", "Forwarded", "X-Original-URL", "X-HTTP-Method-Override"];
    let headers = serde_json::Map::from_iter(names.map(|name| (name.into(), "forged".into())));
    let arguments = json!({"url": format!("{}/?_method=forged&q=1", server.url), "headers": headers, "body_bytes": 50});
    assert_ends(&workspace.call("dial", arguments), "ok", "hello");
    let [request] = &server.requests()[..] else { panic!() };
    assert!(request.starts_with("GET /?q=1 ") && request.contains(&format!("host: 127.0.0.1:{}", server.port)));
    assert!(!request.contains("forged") && !request.contains("bbb"), "{request}");
}

#[test]
fn a_redirect_goes_back_to_the_tool_and_its_next_request_is_checked() {
    let other = Server::saying("ungranted");
    let location = format!("302 Found\r\nlocation: {}/", other.url);
    let server = Server::start(move |_, stream| respond(stream, &location, ""));
    let workspace = granting(&format!("{}/*", server.url), "");
    assert_ends(&workspace.call("dial", json!({"url": server.url})), "ok", "302");
    assert_not_permitted(&workspace.call("follow", json!({"url": server.url})));
    assert_eq!(other.connections(), 0);
}

#[test]
fn requests_are_counted_and_share_a_connection() {
    let server = Server::start(|request, stream| {
        let host = request.lines().find_map(|line| line.strip_prefix("host: ")).unwrap();
        respond(stream, &format!("302 Found\r\nlocation: http://{host}/"), "again")
    });
    let workspace = granting(&format!("{}/*", server.url), "[limits]\nrequests = 20");
    assert_ends(&workspace.call("follow", json!({"url": server.url})), "failed", "more than 20 HTTP requests");
    assert_eq!(server.requests().len(), 20);
    assert!(server.connections() < 20);
}

#[test]
fn an_endless_answer_meets_the_body_limit_and_a_trickling_or_silent_one_the_time_limit() {
    let server = Server::start(|request, stream| {
        if request.starts_with("GET /silent") {
            return Ok(());
        }
        let (chunk, pause) = if request.starts_with("GET /endless") { (60_000, 0) } else { (1, 20) };
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        loop {
            stream.write_all(&vec![b'x'; chunk])?;
            std::thread::sleep(Duration::from_millis(pause));
        }
    });
    let workspace = granting(&format!("{}/*", server.url), "[tools.follow]\nlimits.time = \"500ms\"");
    let url = |path| json!({"url": format!("{}/{path}", server.url)});
    assert_ends(&workspace.call("dial", url("endless")), "failed", "may not be larger than 32 MiB");
    assert_limit(&workspace.call("follow", url("trickle")), "time");
    assert_limit(&workspace.call("follow", url("silent")), "time");
}

#[test]
fn a_call_that_waits_on_a_server_can_be_cancelled() {
    let server = Server::start(|_, _| Ok(()));
    let workspace = granting(&format!("{}/*", server.url), "[limits]\ntime = \"1h\"");
    let child =
        workspace.command(&["call", "--json", "follow", &json!({"url": server.url}).to_string()]).spawn().unwrap();
    eventually("the request arrives", || server.requests().pop());
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    text_of(&Ran::wait(child).json(), "cancelled");
    assert_eq!(workspace.audit(&[]).last().unwrap()["requests"][0]["method"], "GET");
}

#[test]
fn no_part_of_a_request_body_over_the_limit_is_sent() {
    let server = Server::saying("hello");
    let workspace = granting(&format!("{}/*", server.url), "methods = [\"POST\"]\n[limits]\nbody = \"100KiB\"");
    let result = workspace.call("dial", json!({"url": server.url, "method": "POST", "body_bytes": 200_000}));
    assert_ends(&result, "failed", "may not be larger than 100 KiB");
    assert_eq!(server.connections(), 0);
}

#[test]
fn proxy_variables_are_ignored() {
    let (server, proxy) = (Server::saying("direct"), Server::saying("proxied"));
    let workspace = granting(&format!("{}/*", server.url), "");
    let mut command = workspace.command(&["call", "follow", &json!({"url": server.url}).to_string()]);
    command.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &proxy.url)));
    Ran::of(command.env_remove("no_proxy").env_remove("NO_PROXY")).ok().says("direct");
    assert_eq!(proxy.connections(), 0);
}

#[test]
#[ignore = "needs openssl"]
fn https_trusts_only_the_systems_roots() {
    let workspace = unguarded(&["dialler"], "");
    let folder = workspace.outside("tls");
    let openssl = |arguments: &str| {
        let mut command = Command::new("openssl");
        command.args(arguments.split(' ')).current_dir(&folder).stdout(Stdio::piped()).stderr(Stdio::null());
        command
    };
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let leaf = "-CA root.pem -CAkey root.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    for (name, more) in [("root", "-batch"), ("stranger", "-batch"), ("leaf", leaf)] {
        assert!(
            openssl(&format!("{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"))
                .status()
                .unwrap()
                .success()
        );
    }
    let mut server = openssl("s_server -accept 127.0.0.1:0 -www -cert leaf.pem -key leaf.key").spawn().unwrap();
    let mut printed = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
    let url = printed.find_map(|line| Some(format!("https://{}/", line.strip_prefix("ACCEPT ")?))).unwrap();
    workspace.set_config(&format!("[[components.dialler.http]]\nurl = \"{url}\""));
    let [trusted, untrusted] = ["root.pem", "stranger.pem"].map(|roots| {
        let mut command = workspace.command(&["call", "follow", &json!({"url": url}).to_string()]);
        Ran::of(command.env("SSL_CERT_FILE", folder.join(roots)).env_remove("SSL_CERT_DIR"))
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    trusted.ok().says("s_server");
    untrusted.exits(1).says("TLS");
    let record = workspace.audit(&[]).pop().unwrap();
    assert!(record["requests"][0]["error"].as_str().unwrap().contains("certificate"), "{record}");
}

#[test]
fn the_webhooks_body_suits_discord_and_teams() {
    let server = Server::saying("");
    for (path, pointer) in [
        ("api/webhooks/1/x", "/content"),
        ("workflows/1/triggers/manual/paths/invoke", "/attachments/0/content/body/0/inlines/0/text"),
    ] {
        let config = format!("approvals.webhook = \"{}/{path}\"\ntools.echo.risk = \"high\"", server.url);
        let pending = Workspace::new().guest("basic").config(&config).call("echo", json!({ "text": "hi" }));
        let request = server.requests().pop().unwrap();
        let body: serde_json::Value = serde_json::from_str(request.split_once("\r\n\r\n").unwrap().1).unwrap();
        assert!(body.pointer(pointer).unwrap().as_str().unwrap().contains(pending["approval"].as_str().unwrap()));
    }
}
