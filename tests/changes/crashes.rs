//! Applying is all or nothing, when the host is killed or the disk is full.

use std::{
    fs,
    path::PathBuf,
    process::{Child, Command},
    time::Duration,
};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use super::{SESSION, call, data, read, rounds, shuffling};
use crate::support::{Ran, Workspace};

const FILES: usize = 20;

/// Every kind of step, many times over.
fn plant(workspace: &Workspace) -> Vec<Value> {
    let mut steps = Vec::new();
    for number in 0..FILES {
        let path = |name: &str| format!("/data/{number}/{name}");
        for name in ["edited", "linked", "deleted", "old/moved"] {
            workspace.write(&path(name)[1..], format!("old {name}"));
        }
        let on_host = |name| workspace.dir.join(&path(name)[1..]);
        fs::hard_link(on_host("linked"), on_host("twin")).unwrap();
        steps.extend([
            json!(["write", path("edited"), "new"]),
            json!(["append", path("linked"), " and new"]),
            json!(["remove", path("deleted"), ""]),
            json!(["rename", path("old"), path("new")]),
            json!(["write", path("created"), "new"]),
        ]);
    }
    steps
}

fn journal(workspace: &Workspace) -> Option<PathBuf> {
    let files = workspace.dir.join(".toolward/changes/journals").read_dir().ok()?;
    files.flatten().map(|file| file.path()).find(|path| path.extension().is_some_and(|it| it == "journal"))
}

/// Kills the call as soon as `is_time`, unless it has ended by then.
fn kill_when(mut child: Child, mut is_time: impl FnMut() -> bool) {
    while child.try_wait().unwrap().is_none() && !is_time() {
        std::thread::sleep(Duration::from_micros(300));
    }
    let _ = child.kill();
    child.wait().unwrap();
}

#[test]
fn after_a_kill_at_any_step_the_next_start_leaves_all_old_or_all_new() {
    let workspace = shuffling("");
    let steps = plant(&workspace);
    let old = data(&workspace);
    Ran::of(&mut call(&workspace, "shuffle", &steps)).ok();
    let new = data(&workspace);
    workspace.run(&["undo", SESSION]).ok();

    let (mut interrupted, mut finished) = (0, 0);
    let kills = rounds("KILLS", 8);
    for seed in 0..kills {
        let mut rng = StdRng::seed_from_u64(seed);
        let number = if rng.random_ratio(1, 4) { FILES - 1 } else { rng.random_range(0..FILES) };
        let path = |name: &str| workspace.dir.join(format!("data/{number}/{name}"));
        let phase = rng.random_range(0..4);
        let mut looks_after = rng.random_range(0..10);
        kill_when(call(&workspace, "shuffle", &steps).spawn().unwrap(), || {
            let has_come = match phase {
                0 => journal(&workspace).is_some(),
                1 => !path("deleted").exists(),
                2 => path("created").exists(),
                // The commit is over once the first of the old files is cleared away.
                _ => {
                    !workspace.dir.join("data/0/deleted").exists()
                        && path("created").exists()
                        && !has_hidden(&workspace)
                }
            };
            looks_after -= i32::from(has_come);
            looks_after < 0
        });
        interrupted += u64::from(journal(&workspace).is_some());
        let next = workspace.run(&["changes", SESSION, "--state", "staged"]).ok();
        assert_eq!(journal(&workspace), None, "seed {seed}: {next:#?}");
        if data(&workspace) == new {
            finished += 1;
            workspace.run(&["undo", SESSION]).ok();
        }
        assert_eq!(data(&workspace), old, "seed {seed}");
    }
    println!("{kills} kills: {interrupted} left a journal, and {finished} ended all new");
    assert!(interrupted > 0);
}

fn has_hidden(workspace: &Workspace) -> bool {
    let mut names = workspace.dir.join("data/0").read_dir().unwrap().flatten();
    names.any(|entry| entry.file_name().to_string_lossy().starts_with(".toolward-"))
}

#[test]
fn a_file_that_is_edited_after_the_kill_is_left_and_named() {
    let workspace = shuffling("");
    let steps = plant(&workspace);
    let is_half_done = || read(&workspace, "0/edited") == "new" && !workspace.dir.join("data/9/created").exists();
    // On a busy machine the call may be through before the kill.
    for _ in 0..50 {
        kill_when(call(&workspace, "shuffle", &steps).spawn().unwrap(), is_half_done);
        if is_half_done() {
            break;
        }
        workspace.run(&["undo", SESSION]).ok();
    }
    assert!(is_half_done());
    workspace.write("data/0/edited", "new, and mine");
    workspace.run(&["tools"]).ok().says("data/0/edited has changed since, and is left as it is; its old bytes are in");
    assert_eq!([read(&workspace, "0/edited"), read(&workspace, "0/deleted")], ["new, and mine", "old deleted"]);
}

#[test]
#[ignore = "needs unshare, and leave to mount a tmpfs"]
fn a_full_disk_loses_nothing_and_files_on_another_one_are_undone_too() {
    let workspace = shuffling("");
    let script = r#"
        set -e
        mount -t tmpfs -o size=128k tmpfs data
        echo old > data/edited; echo old > data/linked; ln data/linked data/twin; echo old > data/moved
        head -c 8192 /dev/zero > data/deleted
        state() { ls -A data; cat data/* | cksum; }
        state > before
        for steps in "$2" "$3"; do
            "$1" call --session work shuffle "$steps" || true
            state | cmp before -
        done
        "$1" call --session work shuffle "$4"
        test ! -e data/deleted
        "$1" undo work
        state | cmp before -
    "#;
    let steps = |path: &str, size| {
        let last = json!(["write", path, "x".repeat(size)]);
        let first =
            [["write", "/data/edited", "new"], ["remove", "/data/deleted", ""], ["rename", "/data/moved", "/data/a"]];
        json!({"steps": [first[0], first[1], first[2], last]}).to_string()
    };
    let toolward = workspace.command(&[]);
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script, "sh"]).arg(toolward.get_program());
    command.args([steps("/data/new", 120_000), steps("/data/linked", 120_000), steps("/data/linked", 10)]);
    command.envs(toolward.get_envs().filter_map(|(name, value)| Some((name, value?)))).current_dir(&workspace.dir);
    let ran = Ran::of(command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped())).ok();
    ran.says("new could not be changed: No space left").says("linked could not be changed: No space left");
}
