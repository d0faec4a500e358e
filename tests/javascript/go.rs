//! Go's standard library, and the imports through which a core module reaches HTTP and state.

use std::{fs, path::Path, process::Command, sync::LazyLock};

use serde_json::json;

use super::{BuiltProject, assert_fails_with, scratch, succeed};
use crate::support::{Workspace, mirror::Mirror};

static GO: LazyLock<BuiltProject> = LazyLock::new(|| {
    let folder = scratch().join("projects/go");
    fs::remove_dir_all(&folder).ok();
    Workspace::new().run(&["new", folder.to_str().unwrap(), "--lang", "go"]).ok();
    BuiltProject::new("go")
});

#[track_caller]
pub fn assert_go_test_passes(project: &Path) {
    let printed =
        succeed(Command::new("go").args(["test", "-v", "."]).env("GOCACHE", scratch().join("go")).current_dir(project));
    assert!(printed.contains("--- PASS"), "{printed}");
}

#[test]
#[ignore = "needs Go"]
fn every_transport_passes_the_gateway_over_http_and_https() {
    let mirror = Mirror::start();
    let workspace = GO.workspace(&format!("limits.output = \"1MiB\"\n{}", mirror.grants("go")));
    let long = "é".repeat(100_000);
    for server in &mirror.addresses {
        for client in ["default", "own", "cloned"] {
            let send = |path: &str, body: &str| {
                mirror.call(
                    &workspace,
                    "request",
                    json!({"client": client, "url": format!("{server}{path}"), "body": body}),
                )
            };
            assert_eq!(send("/api/moved", "")["text"], json!(["GET", "/api/here", "yes", true, ""]).to_string());
            let kept = json!(["POST", "/api/here", "yes", true, long]).to_string();
            assert!(send("/api/kept", &long)["text"] == kept);
            assert_fails_with(&send("/api/bad?key=k", ""), &format!("GET {server}/api/bad answered 422: no such city"));
            assert_fails_with(
                &send("/api/away", ""),
                &format!("not permitted: this tool may not GET {server}/private"),
            );
        }
    }
    let recorded = workspace.audit(&[]).pop().unwrap();
    assert_eq!(recorded["requests"][0]["status"], 303, "{recorded}");
    assert_eq!(recorded["requests"][1]["error"], "not permitted", "{recorded}");
}

#[test]
#[ignore = "needs Go"]
fn requests_run_side_by_side_and_keep_their_timeouts() {
    let mirror = Mirror::start();
    let [server, _] = &mirror.addresses;
    let workspace = GO.workspace(&mirror.grants("go"));
    let met = workspace.call("together", json!({"client": "default", "url": format!("{server}/api/together")}));
    assert_eq!(met["text"], "met", "{met}");
    let hasty = workspace.call("request", json!({"client": "hasty", "url": format!("{server}/api/never")}));
    assert_fails_with(&hasty, "Client.Timeout exceeded");
}

#[test]
#[ignore = "needs Go"]
fn what_the_gateway_cannot_do_is_an_error_that_advises_no_grant() {
    let mirror = Mirror::start();
    let [_, server] = &mirror.addresses;
    let workspace = GO.workspace(&mirror.grants("go"));
    let send = |client: &str| workspace.call("request", json!({"client": client, "url": format!("{server}/api/x")}));
    assert_fails_with(&send("trusting"), "toolward checks a server's certificate itself");
    assert_fails_with(&send("default"), "invalid peer certificate");
    let dialled = workspace.call_with(&[], "dial", json!({"url": "localhost:1"})).exits(1);
    assert_fails_with(&dialled.json(), "a tool has no sockets");
    assert!(!dialled.stderr.contains("files:read"), "{dialled:?}");
}

#[test]
#[ignore = "needs Go"]
fn time_zones_and_tmp_need_no_grant_but_state_does() {
    let workspace = GO.workspace("");
    assert_eq!(workspace.call("zone", json!({}))["text"], "Thu, 01 Jan 1970 09:00:00 JST");
    assert_eq!(workspace.call("scratch", json!({}))["text"], "kept");
    assert_fails_with(&workspace.call("tally", json!({})), "not permitted: this tool may not write state");
    let workspace = GO.workspace("[components.go]\nstate = \"shared\"");
    assert_eq!([(); 2].map(|()| workspace.call("tally", json!({}))["text"].clone()), ["1 [count]", "2 [count]"]);
}

#[test]
#[ignore = "needs Go"]
fn a_panic_names_the_authors_file_and_line() {
    assert_fails_with(&GO.workspace("").call("crash", json!({})), "with length 0\n  at main.go:85");
}

#[test]
#[ignore = "needs Go"]
fn the_same_functions_run_under_go_test_with_fakes() {
    assert_go_test_passes(&GO.folder);
}
