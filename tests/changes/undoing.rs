//! `toolward changes` and `toolward undo`.

use std::{
    fs::{self, File},
    os::unix::fs::{MetadataExt, symlink},
};

use serde_json::json;

use super::{SESSION, apply, data, read, set_mode, shuffling};
use crate::support::Workspace;

fn listed(workspace: &Workspace) -> Vec<String> {
    let changes = workspace.run(&["changes", SESSION, "--json"]).ok().json();
    let words =
        |change: &serde_json::Value| ["state", "kind", "path"].map(|key| change[key].as_str().unwrap()).join(" ");
    changes.as_array().unwrap().iter().map(words).collect()
}

#[test]
fn undo_restores_a_session_with_no_configuration_and_is_recorded() {
    let workspace = shuffling("");
    set_mode(&workspace.write("data/old/run.sh", "echo\n"), 0o750);
    set_mode(&workspace.dir.join("data/old"), 0o700);
    workspace.write("data/note", "milk\n");
    workspace.write("data/photo", [0, 1, 2, 255]);
    symlink("note", workspace.dir.join("data/link")).unwrap();
    let start = data(&workspace);
    apply(&workspace, &[["rename", "/data/old", "/data/new"], ["append", "/data/note", "eggs\n"]]);
    apply(&workspace, &[["remove", "/data/photo", ""], ["remove", "/data/link", ""], ["write", "/data/added", "x"]]);
    let expected = ["deleted link", "deleted photo", "modified note", "moved new/run.sh", "created added"];
    assert_eq!(listed(&workspace), expected.map(|change| format!("applied {change}")));
    workspace.run(&["changes", SESSION]).ok().says("--- a/note\n+++ b/note\n@@ -1 +1,2 @@\n milk\n+eggs\n");

    workspace.set_config("");
    fs::remove_file(workspace.dir.join("tools/shuffler.wasm")).unwrap();
    workspace.run(&["undo", SESSION, "--user", "bob"]).ok().says("moved back: ");
    assert_eq!(data(&workspace), start);
    assert_eq!(listed(&workspace), expected.map(|change| format!("undone {change}")));
    let record = &workspace.audit(&["--last", "1"])[0];
    assert_eq!([&record["event"], &record["status"], &record["user"]], ["changes", "undone", "bob"]);
    assert_eq!(record["changes"].as_array().unwrap().len(), 5);

    workspace.run(&["undo", SESSION]).ok().says("already undone");
    workspace.run(&["changes", "nonesuch"]).exits(2).says("there is no session");
}

#[test]
fn undo_leaves_and_names_what_has_changed_since() {
    let workspace = shuffling("");
    for name in ["later", "between", "plain"] {
        workspace.write(&format!("data/{name}"), "one\ntwo\n");
    }
    let edit = |path| ["append", path, "tool\n"];
    apply(&workspace, &[edit("/data/later"), edit("/data/between"), edit("/data/plain")]);
    workspace.write("data/between", "mine\ntwo\ntool\n");
    apply(&workspace, &[edit("/data/between"), ["mkdir", "/data/new", ""], ["write", "/data/new/tools", "x"]]);
    workspace.write("data/later", "mine\ntwo\ntool\n");
    workspace.write("data/new/mine", "mine");

    let report = workspace.run(&["undo", SESSION, "--json"]).exits(1).json();
    let left = report.as_array().unwrap().iter().filter(|line| line["undone"] == false);
    let left = Vec::from_iter(left.map(|line| line["path"].as_str().unwrap().rsplit('/').next().unwrap()));
    assert_eq!(left, ["between", "later", "new"]);
    let expected = ["mine\ntwo\ntool\n", "mine\ntwo\ntool\n", "one\ntwo\n", "mine"];
    assert_eq!(["later", "between", "plain", "new/mine"].map(|name| read(&workspace, name)), expected);
    assert!(!workspace.dir.join("data/new/tools").exists());

    // Once the edit is out of the way, the rest can be undone.
    workspace.write("data/later", "one\ntwo\ntool\n");
    workspace.run(&["undo", SESSION]).exits(1).says("NOT undone: ").says("it has changed since");
    assert_eq!(read(&workspace, "later"), "one\ntwo\n");
}

#[test]
fn a_deleted_name_of_a_hard_linked_file_comes_back_as_a_link() {
    let workspace = shuffling("");
    let file = workspace.write("data/a", "old");
    fs::hard_link(&file, workspace.dir.join("data/twin")).unwrap();
    apply(&workspace, &[["remove", "/data/twin", ""], ["write", "/data/a", "new"]]);
    workspace.run(&["undo", SESSION]).ok();
    assert_eq!([read(&workspace, "a"), read(&workspace, "twin")], ["old", "old"]);
    assert_eq!(file.metadata().unwrap().nlink(), 2);
}

#[test]
fn what_was_deleted_and_then_made_again_gets_its_mode_back() {
    let workspace = shuffling("");
    set_mode(&workspace.write("data/private/key", "same"), 0o600);
    set_mode(&workspace.dir.join("data/private"), 0o700);
    let start = data(&workspace);
    apply(&workspace, &[["remove", "/data/private/key", ""], ["rmdir", "/data/private", ""]]);
    apply(&workspace, &[["mkdir", "/data/private", ""], ["write", "/data/private/key", "same"]]);
    workspace.run(&["undo", SESSION]).ok();
    assert_eq!(data(&workspace), start);
}

#[test]
fn one_call_is_taken_back_from_among_others() {
    let workspace = shuffling("");
    workspace.write("data/a", "one\ntwo\nthree\n");
    let start = data(&workspace);
    let first = apply(&workspace, &[["capitalise", "/data/a", "one"], ["write", "/data/b", "x"]]);
    apply(&workspace, &[["capitalise", "/data/a", "three"]]);

    workspace.run(&["undo", SESSION, "--call", &first]).ok();
    assert_eq!(read(&workspace, "a"), "one\ntwo\nTHREE\n");
    assert_eq!(listed(&workspace), ["applied modified a", "undone modified a", "undone created b"]);
    workspace.run(&["undo", SESSION, "--call", &first]).ok().says("Nothing to undo");
    workspace.run(&["undo", SESSION, "--call", "c-nonesuch"]).exits(2);
    workspace.run(&["undo", SESSION]).ok();
    assert_eq!(data(&workspace), start);
}

#[test]
fn tidying_200_large_files_and_undoing_it_copies_none_of_them() {
    let workspace = shuffling("limits.disk = \"1KiB\"");
    let path = |name: &str| workspace.dir.join("data").join(name);
    let names = Vec::from_iter((0..200).map(|number| format!("clip {number}.mov")));
    for name in &names {
        File::create(path(name)).unwrap().set_len(7_000_000).unwrap();
    }
    // The files are all holes. A copy would be another file, and one in the store would fill it.
    let inodes = || Vec::from_iter(names.iter().map(|name| path(name).metadata().unwrap().ino()));
    let before = inodes();
    let mut steps = vec![json!(["mkdir", "/data/clips", ""])];
    for (number, name) in names.iter().enumerate() {
        let act = if number % 10 == 0 { "remove" } else { "rename" };
        steps.push(json!([act, format!("/data/{name}"), format!("/data/clips/{name}")]));
    }
    crate::support::Ran::of(&mut super::call(&workspace, "shuffle", &steps)).ok();
    assert_eq!(path("clips").read_dir().unwrap().count(), 180);
    assert_eq!(path("clips/clip 1.mov").metadata().unwrap().ino(), before[1]);
    let kept = || Vec::from_iter(workspace.dir.join(".toolward/changes/kept").read_dir().unwrap());
    assert!(kept().into_iter().all(|file| before.contains(&file.unwrap().metadata().unwrap().ino())));
    assert_eq!(kept().len(), 20);

    workspace.run(&["undo", SESSION]).ok();
    assert_eq!(inodes(), before);
    assert_eq!((kept().len(), path("clip 0.mov").metadata().unwrap().nlink()), (0, 1));
}

#[test]
fn old_bytes_past_the_stated_size_go_oldest_first_and_undo_says_so() {
    let workspace = shuffling("");
    for name in ["older", "newer"] {
        File::create(workspace.dir.join("data").join(name)).unwrap().set_len(3 << 30).unwrap();
        apply(&workspace, &[["remove", &format!("/data/{name}"), ""]]);
    }
    assert_eq!(workspace.dir.join(".toolward/changes/kept").read_dir().unwrap().count(), 1);
    workspace.run(&["undo", SESSION]).exits(1).says("older\n  its old bytes are not kept");
    assert!(workspace.dir.join("data/newer").exists());
}
