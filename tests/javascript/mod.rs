//! JavaScript, TypeScript and Go tools that use ordinary libraries. The projects are in `projects/`.

mod go;
mod intl;
mod libraries;
mod mcp_servers;
mod mistakes;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use crate::support::{Ran, Workspace};

/// One of `projects/`, built.
struct BuiltProject {
    name: &'static str,
    /// It lasts from run to run, and so do its `node_modules`.
    folder: PathBuf,
    wasm: Vec<u8>,
}

impl BuiltProject {
    fn new(name: &'static str) -> Self {
        let folder = scratch().join("projects").join(name);
        fs::create_dir_all(&folder).unwrap();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/javascript/projects").join(name);
        succeed(Command::new("cp").arg("-R").arg(source.join(".")).arg(&folder));
        let workspace = Workspace::new();
        Ran::of(workspace.command(&["build", folder.to_str().unwrap()]).env("GOCACHE", scratch().join("go"))).ok();
        let wasm = fs::read(workspace.dir.join(format!("tools/{name}.wasm"))).unwrap();
        Self { name, folder, wasm }
    }

    /// A workspace that has its tools, and asks nobody.
    fn workspace(&self, config: &str) -> Workspace {
        let workspace = Workspace::new().config(&format!("autonomy = \"autonomous\"\n{config}"));
        workspace.write(&format!("tools/{}.wasm", self.name), &self.wasm);
        workspace
    }
}

fn scratch() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// Returns what the command printed.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command:?}\n{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed
}

/// Runs `npm test`, and checks how many passed, since finding no test is a success too.
#[track_caller]
fn assert_node_tests_pass(project: &Path, count: usize) {
    succeed(Command::new("npm").args(["install", "--no-audit", "--no-fund"]).current_dir(project));
    let printed = succeed(Command::new("npm").arg("test").current_dir(project));
    assert!(printed.contains(&format!(" pass {count}\n")), "{printed}");
}

#[track_caller]
fn assert_fails_with(result: &Value, text: &str) {
    assert_eq!(result["status"], "failed", "{result}");
    assert!(result["text"].as_str().unwrap().contains(text), "{text:?} is not in {result}");
}

/// What `toolward tools` says of one tool.
fn listed(workspace: &Workspace, name: &str) -> Value {
    let tools = workspace.run(&["tools", "--json"]).ok().json();
    tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap().clone()
}

#[test]
#[ignore = "needs Node.js with npm, Go and cc"]
fn the_test_of_each_template_passes() {
    let workspace = Workspace::new();
    let new = |language: &str| {
        workspace.run(&["new", language, "--lang", language]).ok();
        workspace.dir.join(language)
    };
    assert_node_tests_pass(&new("ts"), 1);
    assert_node_tests_pass(&new("js"), 1);
    go::assert_go_test_passes(&new("go"));
    let ran = succeed(Command::new("sh").args(["-c", "cc tests/tool_test.c && ./a.out"]).current_dir(new("c")));
    assert_eq!(ran, "ok\n");
}
