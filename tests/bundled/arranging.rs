//! Moving, copying and deleting.

use std::{
    fs,
    os::unix::fs::{MetadataExt, symlink},
};

use serde_json::{Value, json};

use super::{assert_says, project::Project};

fn ends(source: &str, destination: &str) -> Value {
    json!({ "source": source, "destination": destination })
}

fn overwriting(source: &str, destination: &str) -> Value {
    json!({ "source": source, "destination": destination, "overwrite": true })
}

#[test]
fn a_move_renames_and_makes_the_folders_that_it_needs() {
    let project = Project::with(&[("a.txt", "a"), ("old/deep/b.txt", "b")]);
    let inode = |path: &str| project.folder.join(path).metadata().unwrap().ino();
    let before = inode("a.txt");
    project.ok("move_file", ends("a.txt", "2026/may/a.txt"));
    project.ok("move_file", ends("old", "new/place"));
    assert_eq!(inode("2026/may/a.txt"), before);
    assert_eq!(project.read("new/place/deep/b.txt"), "b");
    assert!(!project.has("a.txt") && !project.has("old"));
}

#[test]
fn a_copy_has_every_byte_of_a_file_or_a_folder() {
    let project = Project::with(&[("from/deep/b.txt", "b")]);
    let bytes: Vec<u8> = (0..200_000_u32).map(|number| (number % 251) as u8).collect();
    project.write("from/a.bin", &bytes);
    project.ok("create_folder", json!({ "path": "from/empty/inner" }));
    assert_says(project.call("copy_file", ends("from", "to")), "ok", "2 files");
    assert!(project.bytes("to/a.bin") == bytes && project.bytes("from/a.bin") == bytes);
    assert_eq!(project.read("to/deep/b.txt"), "b");
    assert!(project.folder.join("to/empty/inner").is_dir());

    symlink("to/a.bin", project.folder.join("link")).unwrap();
    project.ok("copy_file", overwriting("link", "to/a.bin"));
    assert!(project.bytes("to/a.bin") == bytes);
}

#[test]
fn nothing_is_replaced_unless_the_call_says_so() {
    for tool in ["move_file", "copy_file"] {
        let project = Project::with(&[("a", "a"), ("b", "a longer text"), ("folder/c", "c")]);
        for (arguments, cause) in [
            (ends("a", "b"), "set overwrite"),
            (overwriting("a", "folder"), "such as folder/a"),
            (ends("a", "new/"), "such as new/a"),
            (overwriting("a", "./a"), "itself"),
            (ends("folder", "folder/inner"), "inside it"),
            (overwriting("folder", "b"), "cannot replace"),
        ] {
            assert_says(project.call(tool, arguments), "invalid", cause);
        }
        assert_says(project.call(tool, ends("a", "../out")), "failed", "not permitted");
        assert_says(project.call(tool, ends("a", ".env")), "failed", "not permitted");
        assert_eq!(project.read("b"), "a longer text");
        project.ok(tool, overwriting("a", "b"));
        assert_eq!(project.read("b"), "a");
    }
}

#[test]
fn a_call_that_fails_half_way_leaves_nothing_behind() {
    let project = Project::with(&[("folder/a", "a"), ("folder/inner/.env", "KEY=1")]);
    symlink("a", project.folder.join("folder/link")).unwrap();
    assert_says(project.call("copy_file", ends("folder", "new/copy")), "failed", "link");
    assert_says(project.call("delete_file", json!({ "path": "folder", "recursive": true })), "failed", "excluded");
    assert!(project.has("folder/a") && project.has("folder/link") && !project.has("new"));
}

#[test]
fn a_folder_is_deleted_only_on_request_and_never_through_a_link() {
    let project = Project::with(&[("a", ""), ("folder/deep/b", ""), ("kept/c", "c")]);
    symlink("../kept", project.folder.join("folder/link")).unwrap();
    fs::create_dir(project.folder.join("empty")).unwrap();
    assert_says(project.call("delete_file", json!({ "path": "folder" })), "invalid", "recursive");
    assert_says(project.call("delete_file", json!({ "path": ".", "recursive": true })), "invalid", "granted folder");
    project.ok("delete_file", json!({ "path": "a" }));
    project.ok("delete_file", json!({ "path": "empty" }));
    project.ok("delete_file", json!({ "path": "folder", "recursive": true }));
    assert_eq!(project.ok("list_files", json!({})), "kept/");
    assert_eq!(project.read("kept/c"), "c");
}
