//! The protocol's own client libraries, and one of its own servers.

use std::{env, fs, path::Path, process::Command};

use serde_json::json;

use super::{
    serving::{LEGACY, MODERN, Served, text},
    statuses,
};
use crate::support::{Ran, Workspace};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/outside");

fn installed(variable: &str) -> String {
    env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set; .ci/setup.d/mcp.sh installs what it names"))
}

/// A script of `outside/`, with the workspace's environment. Node finds packages beside a script, so it runs a copy.
pub fn script(workspace: &Workspace, name: &str) -> Command {
    let folder = workspace.outside("scripts");
    for file in [name, "package.json"] {
        fs::copy(Path::new(SCRIPTS).join(file), folder.join(file)).unwrap();
    }
    if !folder.join("node_modules").exists() {
        std::os::unix::fs::symlink(installed("MCP_NODE_MODULES"), folder.join("node_modules")).unwrap();
    }
    let mut command = Command::new(installed(if name.ends_with(".py") { "MCP_PYTHON" } else { "MCP_NODE" }));
    for (name, value) in workspace.command(&[]).get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.current_dir(folder).arg(name).stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
    command
}

fn lists_calls_and_gets_approval(client: &str) {
    let workspace = Workspace::new().guest("mcp-probe");
    let (token, server) = (workspace.token("alice", &[]), Served::start(&workspace));
    let url = format!("{}/mcp", server.url);
    for version in [LEGACY, MODERN] {
        for transport in [["stdio", env!("CARGO_BIN_EXE_toolward"), "serve"], ["http", &url, &token]] {
            let seen = Ran::of(script(&workspace, client).arg(version).args(transport)).ok().json();
            let context = format!("{version} on {}: {seen:#}", transport[0]);
            assert_eq!(seen["version"], version, "{context}");
            assert_eq!(seen["tools"].as_array().unwrap().len(), 10, "{context}");
            assert_eq!(seen["measured"]["structuredContent"], json!({ "bytes": 6 }), "{context}");
            assert_eq!(seen["media"]["content"][1]["mimeType"], "image/png", "{context}");
            assert_eq!(seen["progress"][0].as_f64(), Some(0.0), "{context}");
            assert_eq!(seen["questions"].as_array().unwrap().len(), 2, "{context}");
            assert_eq!(text(&seen["approved"]), "shipped wanted-order", "{context}");
            assert!(seen["declined"]["isError"] == true && text(&seen["declined"]).starts_with("denied"), "{context}");
        }
    }
    assert_eq!(statuses(&workspace, "ship"), ["pending", "ok", "pending", "denied"].repeat(4));
}

#[test]
#[ignore = "needs Node 22 and the TypeScript SDK"]
fn the_typescript_client_lists_calls_and_gets_approval_in_both_versions_on_both_transports() {
    lists_calls_and_gets_approval("client.ts");
}

#[test]
#[ignore = "needs the Python SDK"]
fn the_python_client_lists_calls_and_gets_approval_in_both_versions_on_both_transports() {
    lists_calls_and_gets_approval("client.py");
}

#[test]
#[ignore = "needs bubblewrap, Node 22 and the filesystem server"]
fn the_filesystem_server_works_behind_the_gate() {
    let program = format!("{}/@modelcontextprotocol/server-filesystem/dist/index.js", installed("MCP_NODE_MODULES"));
    let command = json!([installed("MCP_NODE"), program, "docs"]);
    let grants = "files = [{ path = \"docs\", write = true }]\n[tools.read_text_file]\nrisk = \"safe\"";
    let workspace = Workspace::new().config(&format!("[servers.docs]\ncommand = {command}\n{grants}"));
    let notes = workspace.write("docs/notes.txt", "first");
    assert_eq!(workspace.call("read_text_file", json!({ "path": notes }))["text"], "first");
    assert_eq!(workspace.call("read_text_file", json!({ "path": notes.with_extension("md") }))["status"], "failed");

    let write = json!({ "path": notes, "content": "second" });
    let pending = workspace.call("write_file", write.clone());
    assert_eq!(fs::read_to_string(&notes).unwrap(), "first");
    workspace.run(&["approve", pending["approval"].as_str().unwrap()]).ok();
    assert_eq!(workspace.call("write_file", write)["status"], "ok");
    assert_eq!(fs::read_to_string(&notes).unwrap(), "second");
}
