//! Tools and configuration that change under a running server.

use std::fs;

use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use super::serving::{Piped, Reply, Served, modern, request, text};
use crate::support::{Workspace, guests::guest};

const CHANGED: &str = "notifications/tools/list_changed";
const DENY_ECHO: &str = "[[rules]]\ntool = \"echo\"\nthen = \"deny\"\n";

#[test]
fn a_file_is_offered_once_it_is_whole_and_withdrawn_when_it_goes() {
    let workspace = Workspace::new();
    fs::remove_dir(workspace.dir.join("tools")).unwrap();
    let mut client = Piped::start(&workspace);
    assert!(client.tool_names().is_empty());
    let bytes = fs::read(guest("basic")).unwrap();

    let file = workspace.write("tools/Basic.WASM", &bytes[..bytes.len() / 2]);
    client.process.logs("Basic.WASM");
    assert!(client.tool_names().is_empty());
    fs::write(&file, &bytes).unwrap();
    assert_eq!(client.next()["method"], CHANGED);
    assert_eq!(text(&client.call("echo", json!({ "text": "new" }))), "new");

    fs::remove_file(file).unwrap();
    assert_eq!(client.next()["method"], CHANGED);
    assert!(client.tool_names().is_empty());
}

#[test]
fn a_tool_keeps_working_while_its_file_is_half_overwritten() {
    let workspace = Workspace::new().guest("basic");
    let mut client = Piped::start(&workspace);
    assert_eq!(client.tool_names(), ["echo", "resume_call"]);
    workspace.write("tools/basic.wasm", &fs::read(guest("mcp-probe")).unwrap()[..5000]);
    client.process.logs("basic.wasm");
    assert_eq!(text(&client.call("echo", json!({ "text": "old" }))), "old");
}

#[test]
fn a_running_call_keeps_its_snapshot_when_a_linked_file_is_rebuilt() {
    let workspace = Workspace::new();
    let built = workspace.outside("build").join("out.wasm");
    fs::copy(guest("mcp-probe"), &built).unwrap();
    std::os::unix::fs::symlink(&built, workspace.dir.join("tools/mine.wasm")).unwrap();
    let replacement = guest("basic");
    let mut client = Piped::start(&workspace);
    let napping = client.get_running("nap", json!({ "ms": 1500 }));
    fs::copy(replacement, &built).unwrap();
    let messages = [client.next(), client.next()];
    assert!(messages.iter().any(|message| message["method"] == CHANGED));
    assert!(messages.iter().any(|message| message["id"] == napping && text(&message["result"]) == "rested"));
    assert_eq!(client.tool_names(), ["echo", "resume_call"]);
}

#[test]
fn the_configuration_reloads_only_on_sighup_and_a_bad_one_is_not_taken() {
    let mut workspace = Workspace::new().guest("basic").config(DENY_ECHO);
    let mut client = Piped::start(&workspace);
    let is_denied = |client: &mut Piped| text(&client.call("echo", json!({ "text": "hi" }))).starts_with("denied");
    assert!(is_denied(&mut client));

    workspace = workspace.config("").guest("mcp-probe");
    assert_eq!(client.next()["method"], CHANGED);
    assert!(is_denied(&mut client));

    for (bad, cause) in [("autonomy = \"supervi", "toolward.toml"), ("[tools.ecko]\nrisk = \"safe\"\n", "ecko")] {
        workspace.set_config(bad);
        client.process.signal(Signal::HUP);
        client.process.logs(cause);
        assert!(is_denied(&mut client));
    }
    client.process.logs("The last good configuration stays");

    workspace.set_config("autonomy = \"read-only\"\n");
    client.process.signal(Signal::HUP);
    assert_eq!(client.next()["method"], CHANGED);
    assert!(!is_denied(&mut client) && !client.tool_names().contains(&"ship".into()));
}

#[test]
fn http_clients_of_both_kinds_are_told_of_a_change() {
    let workspace = Workspace::new().guest("mcp-probe");
    let (token, server) = (workspace.token("alice", &[]), Served::start(&workspace));
    server.call(&token, "whoami", json!({}));
    let session = server.session(&token, json!({}));
    let mut stream = Reply::to(server.to_mcp(Method::GET, &token).header("mcp-session-id", session));
    let listen = modern(json!({ "notifications": { "toolsListChanged": true } }), &json!({}));
    let mut listening = server.post(&token, None, &request(1, "subscriptions/listen", listen));
    assert_eq!(listening.next()["method"], "notifications/subscriptions/acknowledged");

    let _workspace = workspace.guest("basic");
    assert_eq!([stream.next()["method"].take(), listening.next()["method"].take()], [CHANGED; 2]);
}
