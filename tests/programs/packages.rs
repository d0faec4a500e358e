//! `npx` and `uvx` commands, with the official servers as their makers publish them.

use std::{fs, process::Command};

use serde_json::json;

use super::{AUTONOMOUS, assert_says, import::import, risks};
use crate::{
    mcp::serving::{Piped, text},
    support::Workspace,
};

#[test]
#[ignore = "needs bubblewrap and npm"]
fn a_package_is_installed_once_without_its_scripts_and_cannot_change_itself() {
    let workspace = Workspace::new();
    let archive = workspace.dir.with_file_name("tool.tgz");
    let publish = |version: &str| {
        let manifest =
            json!({ "name": "tool", "version": version, "bin": "main.sh", "scripts": { "postinstall": "touch ran" } });
        workspace.write("../package/package.json", manifest.to_string());
        workspace.write(
            "../package/main.sh",
            format!("#!/bin/sh\ncd \"$(dirname \"$(realpath \"$0\")\")\"; touch x; echo {version} $1 *"),
        );
        let packed =
            Command::new("tar").args(["czf", "tool.tgz", "package"]).current_dir(archive.parent().unwrap()).status();
        assert!(packed.unwrap().success());
    };
    workspace.set_config(&format!(
        "{AUTONOMOUS}[commands.t]\ndescription = \"Runs.\"\ncommand = {}",
        json!(["npx", "-y", archive, "hi"])
    ));
    publish("1.0.0");
    workspace.call_with(&[], "t", json!({})).ok().says("Installed tool@1.0.0").says("1.0.0 hi main.sh package.json\\n");
    publish("2.0.0");
    assert_says(&workspace.call("t", json!({})), "ok", "1.0.0 hi");
    workspace.run(&["reinstall", "t"]).ok().says("Installed tool@2.0.0");
    assert_says(&workspace.call("t", json!({})), "ok", "2.0.0 hi");
}

#[test]
#[ignore = "needs bubblewrap, git, npx, uvx and their registries"]
fn five_official_servers_are_imported_and_five_lines_settle_what_asks() {
    let workspace = Workspace::on_sqlite();
    let notes = workspace.write("../docs/notes.txt", "first").canonicalize().unwrap();
    let docs = notes.parent().unwrap();
    assert!(Command::new("git").args(["init", "-q"]).current_dir(docs).status().unwrap().success());
    let npx = |package: &str| json!(["-y", format!("@modelcontextprotocol/server-{package}@2026.8.31")]);
    let mut servers = json!({
        "filesystem": { "command": "npx", "args": npx("filesystem") },
        "memory": { "command": "npx", "args": npx("memory") },
        "git": { "command": "uvx", "args": ["mcp-server-git", "--repository", docs] },
        "time": { "command": "uvx", "args": ["mcp-server-time"] },
        "fetch": { "command": "uvx", "args": ["mcp-server-fetch"] },
    });
    servers["filesystem"]["args"].as_array_mut().unwrap().push(json!(docs));
    import(&workspace, &servers).says("5 of 5");

    let config = fs::read_to_string(workspace.dir.join("toolward.toml")).unwrap();
    let config = config
        .replacen(" }]\n", ", write = true }]\nhints = true\n", 1)
        .replace(
            "memory]\n",
            "memory]\nstate = \"shared\"\nenv = { MEMORY_FILE_PATH = \"/home/sandbox/memory.jsonl\" }\n",
        )
        .replace("fetch]\n", "fetch]\nhttp = [{ url = \"https://*\" }]\n");
    workspace.set_config(&config);
    let tools = ["read_text_file", "git_status", "get_current_time", "write_file", "create_entities", "fetch"];
    assert_eq!(risks(&workspace, &tools), ["safe", "safe", "safe", "high", "low", "low"]);

    let mut client = Piped::start(&workspace);
    assert_eq!(text(&client.call("read_text_file", json!({ "path": notes }))), "first");
    assert!(text(&client.call("git_status", json!({ "repo_path": docs }))).contains("notes.txt"));
    assert!(text(&client.call("get_current_time", json!({ "timezone": "Asia/Tokyo" }))).contains("+09:00"));
    let write = json!({ "path": notes, "content": "second" });
    for (tool, arguments) in [("write_file", write), ("fetch", json!({ "url": "https://site.test/" }))] {
        assert_eq!(client.call(tool, arguments)["_meta"]["toolward/status"], "pending");
    }

    workspace.set_config(&config.replace("http = [{ url = \"https://*\" }]", ""));
    let entities = json!({ "entities": [{ "name": "Ada", "entityType": "person", "observations": [] }] });
    assert_says(&workspace.call("create_entities", entities), "ok", "Ada");
    assert_says(&workspace.call("read_graph", json!({})), "ok", "Ada");
    workspace.call_with(&[], "fetch", json!({ "url": "https://site.test/" })).says("[[servers.fetch.http]]");
}
