//! Servers that are odd, slow, greedy or behind a login.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use serde_json::json;

use super::{AUTONOMOUS, PYTHON, assert_says};
use crate::{
    mcp::serving::{Piped, text},
    support::{Ran, Workspace},
};

const QUIRKY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/servers/quirky.py");

fn on_stdio() -> Workspace {
    Workspace::new().config(&format!(
        "{AUTONOMOUS}[servers.odd]\ncommand = {}\nsandbox = false\n[limits]\ntime = \"1h\"",
        json!([PYTHON, QUIRKY])
    ))
}

struct Remote(Child);

impl Remote {
    fn start(path: &str) -> (Self, Workspace) {
        let mut child =
            Command::new(PYTHON).args([QUIRKY, "http"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let origin = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (Self(child), Workspace::new().config(&format!("{AUTONOMOUS}[servers.odd]\nurl = \"{origin}{path}\"")))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs Python"]
fn no_quirk_costs_a_server_its_tools_or_a_call_its_result_on_any_transport() {
    let ((_new, streamable), (_old, legacy)) = (Remote::start("/mcp"), Remote::start("/sse"));
    for workspace in [on_stdio(), streamable, legacy] {
        let mut client = Piped::start(&workspace);
        let names = client.tool_names();
        let alike = names.iter().filter(|name| name.starts_with("a_b_"));
        let mut reached: Vec<_> = alike.map(|name| text(&client.call(name, json!({}))).to_owned()).collect();
        reached.sort();
        assert_eq!(reached, ["a.b", "a/b"]);
        for (name, own) in [
            ("no_schema", "no_schema"),
            ("null_schema", "null_schema"),
            ("notes_search", "notes:search"),
            ("Mower_Status", "Mower Status"),
        ] {
            assert_eq!(text(&client.call(name, json!({}))), own);
        }
        assert_eq!(text(&client.call("act", json!({ "what": "half" }))), "cut \u{fffd}");
    }
}

#[test]
#[ignore = "needs Python"]
fn a_server_that_forgot_the_session_is_used_again_at_once() {
    let (_remote, workspace) = Remote::start("/mcp");
    let mut client = Piped::start(&workspace);
    client.call("act", json!({ "what": "restart" }));
    assert_eq!(text(&client.call("act", json!({ "what": "again" }))), "again");
}

#[test]
#[ignore = "needs Python"]
fn a_server_that_dies_in_a_call_leaves_it_unknown() {
    assert_eq!(on_stdio().call("act", json!({ "what": "die" }))["status"], "unknown");
}

#[test]
#[ignore = "needs Python"]
fn neither_unread_answers_nor_a_result_of_many_parts_grows_the_host() {
    let workspace = on_stdio();
    let mut client = Piped::start(&workspace);
    client.call("act", json!({ "what": "first" }));
    let status = format!("/proc/{}/status", client.process.child.id());
    let peak_mib = || {
        let status = fs::read_to_string(&status).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok())
            .unwrap()
            >> 10
    };
    let before = peak_mib();
    assert_eq!(text(&client.call("act", json!({ "what": "ping" }))), "ping");
    assert!(peak_mib() - before < 16, "{} MiB, from {before}", peak_mib());
    let refused = client.call("act", json!({ "what": "many" }));
    assert!(refused["_meta"]["toolward/status"] == "unknown" && text(&refused).contains("values"), "{refused}");
    assert!(text(&client.call("act", json!({ "what": "odd" }))).starts_with("{\"type\":\"new\"}\n0\n"));
    assert!(peak_mib() - before < 64, "{} MiB, from {before}", peak_mib());
}

#[test]
fn a_variable_in_a_command_or_a_url_is_never_printed() {
    let config = r#"
        servers.missing.command = "${KEY}"
        servers.loud = { command = ["sh", "-c", "echo no such option: $0 $1 >&2", "${KEY}", "${PIN}"], sandbox = false }
        servers.far.url = "http://127.0.0.1:${PORT}/${KEY}?pin=${PIN}"
    "#;
    let server = crate::sandbox::server::Server::start(|request, stream| {
        let error = json!({ "jsonrpc": "2.0", "id": 0, "error": { "code": 1, "message": request.lines().next() } });
        crate::sandbox::server::respond(stream, "500 No", &error.to_string())
    });
    let workspace = Workspace::new().config(config);
    workspace.write(".env", format!("KEY=the-key-value\nPIN=7a31\nPORT={}", server.port));
    let ran = workspace.run(&["tools"]).says("server missing").says("no such option").says("POST /[secret]");
    assert!(!ran.stderr.contains("the-key-value") && !ran.stderr.contains("7a31"), "{ran:?}");
}

#[test]
fn a_server_that_never_answers_holds_up_no_other_tool() {
    let silent = "[servers.silent]\ncommand = [\"sh\", \"-c\", \"cat >/dev/null; true\"]\nsandbox = false";
    let workspace = Workspace::new().guest("basic").config(silent);
    workspace.call_with(&[], "echo", json!({ "text": "hi" })).ok().says("server silent: it is still starting");
    assert_eq!(text(&Piped::start(&workspace).call("echo", json!({ "text": "hi" }))), "hi");
}

#[test]
#[ignore = "needs Python and curl"]
fn a_login_is_kept_secret_renewed_and_forgotten() {
    let (_remote, workspace) = Remote::start("/private");
    workspace.run(&["tools"]).says("toolward login odd");

    let mut login = workspace.command(&["login", "odd"]).spawn().unwrap();
    let mut said = BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap);
    let page = said.by_ref().inspect(|line| println!("{line}")).find(|line| line.starts_with("http")).unwrap();
    assert!(Command::new("curl").args(["-sL", &page]).output().unwrap().status.success());
    assert_eq!(said.collect::<Vec<_>>(), ["Signed in to odd."]);
    Ran::wait(login).ok();

    assert_says(&workspace.call("act", json!({ "what": "token" })), "ok", "[secret]");
    for _ in 0..2 {
        assert_says(&workspace.call("act", json!({ "what": "expire" })), "ok", "expire");
    }
    workspace.run(&["login", "odd", "--logout"]).ok();
    workspace.run(&["tools"]).says("toolward login odd");
}
