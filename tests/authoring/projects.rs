//! What `new` makes and refuses, and where `build` puts its result.

use std::{fs, path::Path};

use serde_json::json;

use super::edit;
use crate::support::{Ran, Workspace};

#[test]
fn new_refuses_names_that_no_model_could_call_and_suggests_one() {
    let workspace = Workspace::new();
    workspace.run(&["new", "my tool", "--lang", "c"]).exits(2).says("as in my_tool");
    for name in ["a\"b", "tools", "resume_call", &"x".repeat(65)] {
        workspace.run(&["new", name, "--lang", "c"]).exits(2);
        assert!(!workspace.dir.join(name).join("tool.c").exists());
    }
    workspace.run(&["new", "fine"]).exits(2).says("--lang");
    workspace.run(&["new", "fine", "--lang", "go", "--example", "run_python"]).exits(2).says("Python");
}

#[test]
fn new_fills_an_empty_folder_but_overwrites_nothing() {
    let workspace = Workspace::new();
    workspace.write("taken/tool.py", "mine");
    workspace.run(&["new", "taken", "--lang", "python"]).exits(2).says("already exists");
    assert_eq!(workspace.read_text("taken/tool.py"), "mine");

    workspace.write("tools/installed.WASM", "a tool");
    workspace.run(&["new", "installed", "--lang", "python"]).exits(2).says("would replace it");

    let empty = workspace.outside("empty");
    assert_eq!(workspace.run_in(&empty, &["new", ".", "--lang", "Python", "--json"]).ok().json()["name"], "empty");
    assert!(fs::read_to_string(empty.join("tool.py")).unwrap().contains("name=\"empty\""));
}

#[test]
fn build_names_the_missing_compiler_and_how_to_get_it() {
    let workspace = Workspace::new();
    for (language, advice) in [
        ("rust", "rustup target add wasm32-wasip2"),
        ("python", "pipx install componentize-py"),
        ("js", "Node.js"),
        ("ts", "Node.js"),
        ("go", "go.dev"),
        ("c", "pip install ziglang"),
    ] {
        workspace.run(&["new", language, "--lang", language]).ok();
        let mut build = workspace.command(&["build", language]);
        Ran::of(build.env("PATH", workspace.outside("nothing"))).exits(1).says("not on PATH").says(advice);
    }
    assert!(workspace.tool_files().is_empty());
}

#[test]
fn build_explains_a_folder_that_is_no_project() {
    let workspace = Workspace::new();
    workspace.run(&["build", "absent"]).exits(2).says("toolward new");
    workspace.run(&["build", "tools"]).exits(2).says("tool.py");
    workspace.run(&["build"]).exits(2).says("no project here");
}

#[test]
fn build_restores_its_own_sdk_and_leaves_another_folder_of_that_name() {
    let workspace = Workspace::new();
    let build = |name| Ran::of(workspace.command(&["build", name]).env("PATH", workspace.outside("nothing")));
    workspace.run(&["new", "ours", "--lang", "c"]).ok();
    workspace.write("ours/toolward/toolward.h", "stale");
    build("ours").says("zig");
    assert!(workspace.read_text("ours/toolward/toolward.h").contains("tw_main"));

    workspace.write("theirs/tool.c", "");
    workspace.write("theirs/toolward/toolward.h", "mine");
    build("theirs").says("zig");
    assert_eq!(workspace.read_text("theirs/toolward/toolward.h"), "mine");
}

/// Builds with the dependencies that the bundled tools have already compiled.
fn build_rust(workspace: &Workspace, folder: &Path, args: &[&str]) -> Ran {
    in_guests_folder(&mut workspace.typed_in(folder, args))
}

fn in_guests_folder(build: &mut std::process::Command) -> Ran {
    build
        .env("CARGO_TARGET_DIR", env!("TOOLWARD_GUESTS_DIR"))
        .env("CARGO_BUILD_BUILD_DIR", env!("TOOLWARD_GUESTS_DIR"));
    Ran::of(build.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS"))
}

#[test]
fn a_rust_tool_goes_from_nothing_to_a_call_and_survives_a_failed_build() {
    let workspace = Workspace::new();
    let folder = workspace.outside("my tools");
    let (project, source) = (folder.join("match"), folder.join("match/src/lib.rs"));
    workspace.run_in(&folder, &["new", "match", "--lang", "rust"]).ok();
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/tools/Cargo.lock"), project.join("Cargo.lock")).unwrap();
    // With the bundled tools' versions and flags, the SDK's dependencies are compiled already.
    workspace.write("../my tools/.cargo/config.toml", include_str!("../../.cargo/config.toml"));
    build_rust(&workspace, &folder, &["build", "match"]).ok().says("toolward call match");
    workspace.assert_sample_works(&folder, "match");
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["test", "--release", "--quiet"]).current_dir(&project).stdout(std::process::Stdio::piped());
    in_guests_folder(&mut cargo).ok().says("1 passed");

    edit(&source, "    match text", "    while text == \"spin\" { std::hint::black_box(()) }\n    mistake text");
    build_rust(&workspace, &folder, &["build", "match"]).exits(1).says("mistake");
    edit(&source, "mistake", "match");
    edit(&source, "name = \"match\"", "name = \"ask_user\"");
    build_rust(&workspace, &folder, &["build", "match"]).exits(1).says("the host's own");
    workspace.assert_sample_works(&folder, "match");

    // From inside the project, the result goes to the workspace around it.
    edit(&source, "name = \"ask_user\"", "name = \"match\", needs = [\"files:read\", \"env:A\", \"env:B\"]");
    let built = build_rust(&workspace, &project.join("src"), &["build"]).ok().says("--dir '");
    built.says("[components.match]").says(r#"env = { A = "${A}", B = "${B}" }"#);
    assert!(!project.join("tools").exists());
    fs::write(folder.join("toolward.toml"), "limits.fuel = 100_000_000").unwrap();
    let spun = workspace.run_in(&folder, &["--dir", ".", "call", "--json", "match", r#"{"text": "spin"}"#]).json();
    assert_eq!((&spun["status"], &spun["limit"]), (&json!("limit"), &json!("fuel")));

    // With --dir it goes there, and a pin on other bytes stays.
    let pinned = format!("[components.match]\nsha256 = \"{}\"\n", "0".repeat(64));
    workspace.set_config(&pinned);
    build_rust(&workspace, &folder, &["--dir", workspace.dir.to_str().unwrap(), "build", "match"])
        .ok()
        .says("pin match");
    assert_eq!(workspace.tool_files(), ["match.wasm"]);
    assert!(workspace.read_text("toolward.toml").ends_with(&pinned));
}

#[test]
#[ignore = "needs Go"]
fn a_project_with_no_workspace_around_it_builds_into_itself() {
    let workspace = Workspace::new();
    let folder = workspace.outside("alone");
    workspace.run_in(&folder, &["new", "func", "--lang", "go"]).ok();
    super::compiled::build(&workspace, &folder.join("func"), &["build"]).ok();
    workspace.assert_sample_works(&folder.join("func"), "func");
    assert!(!folder.join("tools").exists());
}
