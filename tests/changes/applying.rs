//! What reaches the disk when a call ends, and what becomes of the edits of others.

use std::{
    fs,
    os::unix::fs::{MetadataExt, symlink},
};

use serde_json::{Value, json};
use toolward_runtime::Digest;

use super::{Step, apply, call, data, read, set_mode, shuffle, shuffling, text};
use crate::support::{Ran, Workspace, eventually};

const EDITS: [Step<'_>; 4] = [
    ["write", "/data/a", "new"],
    ["mkdir", "/data/sub", ""],
    ["rename", "/data/b", "/data/sub/b"],
    ["remove", "/data/c", ""],
];

fn with_files(more_config: &str) -> Workspace {
    let workspace = shuffling(more_config);
    for name in ["a", "b", "c"] {
        workspace.write(&format!("data/{name}"), "one\ntwo\nthree\n");
    }
    workspace
}

fn drafts(workspace: &Workspace) -> usize {
    workspace.dir.join(".toolward/changes/drafts").read_dir().map_or(0, Iterator::count)
}

/// Takes the steps, and lets `meanwhile` act on the real files before the call ends.
fn interleaved(workspace: &Workspace, tool: &str, steps: &[Step<'_>], meanwhile: impl FnOnce()) -> Value {
    let ending = [["write", "/tmp/has-taken-them", ""], ["wait-for", "/data/go", ""]];
    let written = steps.iter().filter(|step| ["write", "append", "capitalise"].contains(&step[0])).count();
    let running = call(workspace, tool, &[steps, &ending].concat()).spawn().unwrap();
    eventually("the call has written", || (drafts(workspace) > written).then_some(()));
    meanwhile();
    let go = workspace.write("data/go", "");
    let result = Ran::wait(running).json();
    fs::remove_file(go).unwrap();
    result
}

#[test]
fn a_call_that_does_not_end_ok_changes_nothing_and_says_so() {
    let workspace = with_files("limits.time = \"3s\"");
    let before = data(&workspace);
    for (ending, status) in [("fail", "failed"), ("crash", "failed"), ("hang", "limit")] {
        let result = shuffle(&workspace, &[&EDITS[..], &[[ending, "", ""]]].concat()).json();
        assert_eq!(result["status"], status);
        assert!(text(&result).ends_with("No file was changed."), "{result}");
        assert_eq!(data(&workspace), before);
        assert_eq!(drafts(&workspace), 0);
    }
}

#[test]
fn the_audit_names_the_paths_with_their_digests() {
    let workspace = with_files("");
    apply(&workspace, &EDITS);
    let path = |name: &str| workspace.dir.join("data").join(name);
    let old = Digest::of("one\ntwo\nthree\n");
    let expected = json!([
        {"path": path("c"), "kind": "deleted", "old_sha256": old},
        {"path": path("a"), "kind": "modified", "old_sha256": old, "new_sha256": Digest::of("new")},
        {"path": path("sub/b"), "kind": "moved", "from": path("b")},
    ]);
    assert_eq!(workspace.audit(&["--last", "1"])[0]["changes"], expected);
}

#[test]
fn modes_owners_and_both_kinds_of_link_stay() {
    let workspace = with_files("");
    let path = |name: &str| workspace.dir.join("data").join(name);
    set_mode(&path("a"), 0o751);
    // Only root can give a file away. For anyone else it stays theirs, which is then what must be kept.
    let _ = std::os::unix::fs::chown(path("a"), Some(1234), Some(5678));
    let owner = |name| path(name).metadata().map(|meta| (meta.uid(), meta.gid(), meta.mode())).unwrap();
    let before = owner("a");
    fs::hard_link(path("b"), path("twin")).unwrap();
    symlink("c", path("alias")).unwrap();
    apply(
        &workspace,
        &[
            ["write", "/data/a.tmp", "by way of another file"],
            ["rename", "/data/a.tmp", "/data/a"],
            ["write", "/data/b", "both"],
            ["write", "/data/alias", "through"],
        ],
    );
    assert_eq!(owner("a"), before);
    assert_eq!([read(&workspace, "twin"), read(&workspace, "c")], ["both", "through"]);
    assert!(path("alias").is_symlink());
    workspace.run(&["undo", super::SESSION]).ok();
    assert_eq!(read(&workspace, "twin"), "one\ntwo\nthree\n");
    assert_eq!(owner("a"), before);
}

#[test]
fn the_old_bytes_of_a_changed_file_do_not_count_as_disk() {
    let workspace = shuffling("limits.disk = \"4KiB\"");
    let old = "a line of a log\n".repeat(600_000);
    workspace.write("data/log", &old);
    apply(&workspace, &[["append", "/data/log", "last"]]);
    assert!(read(&workspace, "log") == old.clone() + "last");
    workspace.run(&["undo", super::SESSION]).ok();
    assert!(read(&workspace, "log") == old);
}

#[test]
fn a_persons_edit_during_a_call_is_merged_or_moves_with_its_file() {
    let workspace = with_files("");
    let steps = [["capitalise", "/data/a", "three"], ["rename", "/data/b", "/data/moved"]];
    let result = interleaved(&workspace, "delegate", &steps, || {
        workspace.write("data/a", "one\ntwo\nthree\nmine\n");
        workspace.write("data/b", "mine");
    });
    assert_eq!(result["status"], "ok", "{result}");
    assert_eq!([read(&workspace, "a"), read(&workspace, "moved")], ["one\ntwo\nTHREE\nmine\n", "mine"]);
}

#[test]
fn where_a_persons_edit_overlaps_nothing_is_applied_and_the_file_is_named() {
    for (step, theirs) in [
        (["capitalise", "/data/a", "two"], "a"),
        (["remove", "/data/a", ""], "a"),
        (["write", "/data/new", "the tool's"], "new"),
        (["rename", "/data/b", "/data/a"], "a"),
        (["rmdir", "/data/empty", ""], "empty/mine"),
    ] {
        let workspace = with_files("");
        fs::create_dir(workspace.dir.join("data/empty")).unwrap();
        let mut expected = None;
        // A tool that can call others is not run again.
        let result = interleaved(&workspace, "delegate", &[["write", "/data/c", "other"], step], || {
            workspace.write(&format!("data/{theirs}"), "one\nmine\nthree\n");
            expected = Some(data(&workspace));
        });
        let named = format!("failed: {} changed in the meantime", theirs.split('/').next().unwrap());
        assert!(text(&result).starts_with(&named) && text(&result).contains("No file was changed"), "{result}");
        assert_eq!(Some(data(&workspace)), expected);
    }
}

#[test]
fn a_call_that_reaches_only_files_runs_again_after_a_conflict() {
    let workspace = with_files("");
    let result = interleaved(&workspace, "shuffle", &[["capitalise", "/data/a", "two"]], || {
        workspace.write("data/a", "one\ntwo, and mine\nthree\n");
    });
    assert_eq!(result["status"], "ok", "{result}");
    assert_eq!(read(&workspace, "a"), "one\nTWO, and mine\nthree\n");
}

#[test]
fn a_link_that_appears_during_a_call_does_not_lead_its_change_elsewhere() {
    let workspace = shuffling("");
    let (folder, outside) = (workspace.dir.join("data/sub"), workspace.outside("outside"));
    fs::create_dir(&folder).unwrap();
    let result = interleaved(&workspace, "delegate", &[["write", "/data/sub/new", "x"]], || {
        fs::remove_dir(&folder).unwrap();
        symlink(&outside, &folder).unwrap();
    });
    assert_eq!(result["status"], "failed", "{result}");
    assert_eq!(outside.read_dir().unwrap().count(), 0);
}

#[test]
fn sixteen_processes_edit_one_file_and_every_edit_is_in_it() {
    // The larger file is past what a call keeps of the files that it reads, so those calls run again.
    for padding in [0, 400 << 10] {
        let workspace = shuffling("");
        let lines = String::from_iter((0..16).map(|number| format!("line {number}.\n")));
        let padding = "#".repeat(padding);
        workspace.write("data/shared", format!("{lines}{padding}"));
        workspace.run(&["tools"]).ok();
        let edit = |number| call(&workspace, "shuffle", &[["capitalise", "/data/shared", &format!("line {number}.")]]);
        let running = Vec::from_iter((0..16).map(|number| edit(number).spawn().unwrap()));
        running.into_iter().for_each(|child| drop(Ran::wait(child).ok()));
        assert!(read(&workspace, "shared") == lines.to_uppercase() + &padding);
        assert_eq!(data(&workspace).len(), 1);
    }
}

#[test]
fn calls_that_make_the_same_change_at_once_all_count() {
    let workspace = with_files("");
    let rerun = interleaved(&workspace, "shuffle", &[["capitalise", "/data/a", "e"]], || {
        workspace.write("data/a", "onE\ntwo\nthree\n");
    });
    assert_eq!((text(&rerun), &*read(&workspace, "a")), ("done\ndone\ndone", "onE\ntwo\nthrEe\n"));

    // This tool is not run again, and need not be.
    workspace.write("data/log", "");
    let append = || call(&workspace, "delegate", &[["append", "/data/log", "same\n"]]).spawn().unwrap();
    Vec::from_iter((0..8).map(|_| append())).into_iter().for_each(|child| drop(Ran::wait(child).ok()));
    assert_eq!(read(&workspace, "log"), "same\n".repeat(8));
    let steps = [["write", "/data/b", ""], ["append", "/data/log", "last\n"]];
    let result = interleaved(&workspace, "delegate", &steps, || drop(workspace.write("data/log", "last\n")));
    assert_eq!((&result["status"], &*read(&workspace, "log")), (&json!("ok"), "last\nlast\n"));
}

#[test]
fn an_inner_call_sees_its_outer_calls_changes_and_shares_their_fate() {
    let grants = "components.prowler.files = [{ path = \"data\", write = true }]";
    let workspace = with_files(grants);
    let before = data(&workspace);
    let append = json!({"act": "append", "path": "/data/a", "to": ", inner"}).to_string();
    let remove = json!({"act": "remove", "path": "/data/b"}).to_string();
    let steps =
        [["write", "/data/a", "outer"], ["change", "", &append], ["change", "", &remove], ["read", "/data/a", ""]];

    Ran::of(&mut call(&workspace, "delegate", &[&steps[..], &[["fail", "", ""]]].concat())).says("No file was changed");
    assert_eq!(data(&workspace), before);
    let result = Ran::of(&mut call(&workspace, "delegate", &steps)).ok().json();
    assert_eq!(text(&result), "done\ndone\ndone\nouter, inner");
    assert_eq!(read(&workspace, "a"), "outer, inner");
    assert_eq!(data(&workspace).len(), 2);
    workspace.run(&["undo", super::SESSION]).ok();
    assert_eq!(data(&workspace), before);
}

#[test]
fn each_call_has_a_tmp_of_its_own_that_counts_as_disk() {
    let workspace = with_files("limits.disk = \"1KiB\"");
    let steps = [
        ["list", "/tmp", ""],
        ["mkdir", "/tmp/work", ""],
        ["write", "/tmp/work/draft", "kept"],
        ["write", "/tmp/work/scrap", "gone"],
        ["rename", "/tmp/work/draft", "/data/a"],
        ["list", "/tmp/work", ""],
    ];
    for _ in 0..2 {
        assert_eq!(text(&shuffle(&workspace, &steps).ok().json()), "\ndone\ndone\ndone\ndone\nscrap");
    }
    assert_eq!(read(&workspace, "a"), "kept");
    assert_eq!(drafts(&workspace), 0);
    assert_eq!(shuffle(&workspace, &[["write", "/tmp/large", &"x".repeat(2000)]]).json()["limit"], "disk");

    workspace.set_config("autonomy = \"autonomous\"");
    let result = shuffle(&workspace, &[["write", "/tmp/a", "no grant"], ["read", "/tmp/a", ""]]).ok().json();
    assert_eq!(text(&result), "done\nno grant");
}

#[test]
fn a_grant_under_tmp_is_real_and_its_neighbours_are_refused() {
    let workspace = with_files("");
    let grant = r#"components.shuffler.files = [{ path = "data", at = "/tmp/job/data", write = true }]"#;
    workspace.set_config(&format!("autonomy = \"autonomous\"\n{grant}"));
    let steps = [
        ["write", "/tmp/job/data/a", "real"],
        ["write", "/tmp/job/a", ""],
        ["write", "/tmp/a", ""],
        ["list", "/tmp", ""],
    ];
    assert_eq!(text(&shuffle(&workspace, &steps).ok().json()), "done\nPermissionDenied\ndone\na job/");
    assert_eq!(read(&workspace, "a"), "real");
}
