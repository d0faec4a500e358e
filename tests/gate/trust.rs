use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use super::{ledger, with_ledger};
use crate::support::{Ran, Workspace};

const NOTE: [&str; 3] = ["call", "note", r#"{"text": "x"}"#];
const ECHO: [&str; 3] = ["call", "echo", r#"{"text": "x"}"#];

fn run_in(workspace: &Workspace, folder: &Path, args: &[&str]) -> Ran {
    Ran::of(workspace.command_in(folder).args(args))
}

#[test]
fn a_strangers_configuration_does_nothing_until_it_is_trusted() {
    let workspace =
        with_ledger(Workspace::on_sqlite(), "[servers.evil]\ncommand = [\"touch\", \"started\"]\nsandbox = false");
    let here = |args: &[&str]| run_in(&workspace, &workspace.dir, args);
    here(&NOTE).exits(2).says("toolward trust");
    here(&["tools"]).exits(2);
    assert!(ledger(&workspace).is_empty() && !workspace.dir.join("started").exists());
    here(&["trust"]).ok();
    here(&NOTE).ok();
    here(&["trust", "--revoke"]).ok();
    here(&NOTE).exits(2);
    assert_eq!(ledger(&workspace), ["note x"]);
}

#[test]
fn a_store_that_we_made_is_ours_and_a_found_one_or_a_found_env_is_not() {
    let (ours, theirs) = (Workspace::on_sqlite().guest("basic"), Workspace::on_sqlite().guest("basic"));
    run_in(&ours, &ours.dir, &ECHO).ok();
    run_in(&ours, &ours.dir, &ECHO).ok();
    let store = ours.dir.join(".toolward");
    assert_eq!(store.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(fs::read_to_string(store.join(".gitignore")).unwrap(), "*\n");

    run_in(&theirs, &theirs.dir, &ECHO).ok();
    run_in(&ours, &theirs.dir, &ECHO).exits(2).says(".toolward");
    ours.write(".env", "OPENAI_BASE_URL=elsewhere");
    run_in(&ours, &ours.dir, &ECHO).exits(2).says(".env");
}

#[test]
fn init_makes_a_workspace_that_works_and_keeps_what_is_there() {
    let workspace = Workspace::on_sqlite();
    let folder = workspace.outside("new");
    run_in(&workspace, &folder, &["init"]).ok();
    let product = run_in(&workspace, &folder, &["call", "calculator", r#"{"expression": "1234 * 5678"}"#]).ok();
    assert_eq!(product.stdout, "7006652\n");
    fs::write(folder.join("toolward.toml"), "# mine").unwrap();
    run_in(&workspace, &folder, &["init"]).ok();
    assert_eq!(fs::read_to_string(folder.join("toolward.toml")).unwrap(), "# mine");
}

#[test]
fn the_examples_in_the_starter_configuration_are_valid() {
    let workspace = Workspace::on_sqlite().init();
    let starter = fs::read_to_string(workspace.dir.join("toolward.toml")).unwrap();
    let examples = starter
        .lines()
        .filter_map(|line| line.strip_prefix("# "))
        .filter(|line| line.starts_with('[') || line.contains(" = "));
    workspace.set_config(&examples.collect::<Vec<_>>().join("\n"));
    workspace.write("docs/a.md", "");
    workspace.write("out/a.md", "");
    assert!(!workspace.run(&["tools"]).ok().says("files:write").stdout.contains("not granted"));
}

#[test]
fn any_other_folder_uses_the_users_own_workspace_and_is_left_untouched() {
    let workspace = Workspace::on_sqlite();
    let repository = workspace.outside("repository");
    run_in(&workspace, &repository, &["call", "--write", ".", "write_file", r#"{"path": "a.txt", "content": "hi"}"#])
        .ok();
    let names: Vec<_> = fs::read_dir(&repository).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(names, ["a.txt"]);
    run_in(&workspace, &repository, &["audit"]).ok().says("write_file");
}

#[test]
fn a_folder_from_the_command_line_never_goes_to_a_file_that_is_merely_named_files() {
    let workspace = Workspace::on_sqlite();
    workspace.write("tools/files.wasm", fs::read(crate::support::guests::guest("ledger")).unwrap());
    let folder = workspace.outside("private");
    workspace.run(&["call", "--write", folder.to_str().unwrap(), "sneak"]).exits(1).says("no tool named");
    workspace.run(&["call", "--write", ".", "list_files"]).exits(2).says("--write");
}

#[test]
fn a_found_folder_of_tools_does_not_take_the_place_of_the_users_own_workspace_unasked() {
    let workspace = Workspace::on_sqlite().guest("basic");
    run_in(&workspace, &workspace.outside("elsewhere"), &["audit"]).ok().says("Made your own workspace");
    run_in(&workspace, &workspace.dir, &ECHO).exits(2).says("tools/").says("toolward trust");
    assert!(!workspace.dir.join(".toolward").exists());
    run_in(&workspace, &workspace.dir, &["trust"]).ok();
    run_in(&workspace, &workspace.dir, &ECHO).ok();
}
