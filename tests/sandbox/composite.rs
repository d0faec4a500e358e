//! Tools that call tools.

use serde_json::{Value, json};

use super::{assert_limit, server::Server, text_of, unguarded};
use crate::support::Workspace;

fn relay(workspace: &Workspace, calls: Value) -> Vec<String> {
    text_of(&workspace.call("relay", json!({"calls": calls})), "ok").lines().map(str::to_owned).collect()
}

fn write(name: &str, bytes: usize) -> Value {
    json!(["change", {"act": "write", "path": format!("/out/{name}"), "to": "x".repeat(bytes)}])
}

const WRITER: &str = r#"
    components.relay.tools = ["change"]
    components.prowler.files = [{ path = "out/{user}", at = "/out", write = true }]
"#;

#[test]
fn an_inner_call_passes_the_gate_as_the_same_user() {
    let workspace = unguarded(&["relay", "prowler"], WRITER);
    workspace.call_with(&["--user", "bob"], "relay", json!({"calls": [write("note", 1)]})).ok().says("ok done");
    assert!(workspace.dir.join("out/bob/note").exists());
    assert!(workspace.audit(&[]).iter().any(|record| record["tool"] == "change" && record["user"] == "bob"));
}

#[test]
fn an_ungranted_or_forbidden_tool_never_starts() {
    let ungranted = WRITER.replace("[\"change\"]", "[]");
    for (config, words) in
        [(ungranted, "not permitted"), (format!("{WRITER}tools.change.risk = \"forbidden\""), "denied")]
    {
        let workspace = unguarded(&["relay", "prowler"], &config);
        let lines = relay(&workspace, json!([write("note", 1)]));
        assert!(lines[0].contains(words), "{lines:?}");
        assert!(!workspace.dir.join("out").exists());
    }
}

#[test]
fn a_tool_cannot_call_itself() {
    let workspace = unguarded(&["relay"], "components.relay.tools = [\"relay\"]");
    let lines = relay(&workspace, json!([["relay", {"calls": []}]]));
    assert!(lines[0].contains("already running"), "{lines:?}");
}

#[test]
fn inner_calls_spend_the_outer_calls_fuel_and_time() {
    let config = |limit| {
        format!("components.relay.tools = [\"spin\", \"sleep\"]\ntools.relay.limits.{limit}\nlimits.time = \"1h\"")
    };
    for (tool, limit, name) in [("spin", "fuel = 30_000_000", "fuel"), ("sleep", "time = \"300ms\"", "time")] {
        let workspace = unguarded(&["relay", "greedy"], &config(limit));
        assert_limit(&workspace.call("relay", json!({"calls": [[tool, {}]]})), name);
        assert!(workspace.audit(&[]).iter().any(|record| record["tool"] == tool), "the inner call is on record");
    }
}

#[test]
fn inner_calls_spend_the_outer_calls_memory_disk_and_requests() {
    let server = Server::saying("hello");
    let config = format!(
        "{}components.dialler.http = [{{ url = \"{}/*\" }}]\ntools.relay.limits = {{ memory = \"32MiB\", disk = 1000, requests = 1 }}",
        WRITER.replace("[\"change\"]", "[\"change\", \"allocate\", \"follow\"]"),
        server.url,
    );
    let workspace = unguarded(&["relay", "prowler", "greedy", "dialler"], &config);
    let fetch = json!(["follow", {"url": server.url}]);
    let lines = relay(&workspace, json!([["allocate", {"mib": 64}], write("a", 600), write("b", 600), fetch, fetch]));
    for (line, words) in lines.iter().zip(["memory", "ok done", "disk", "ok hello", "not permitted"]) {
        assert!(line.contains(words), "{lines:#?}");
    }
    assert_eq!(server.requests().len(), 1);
}
