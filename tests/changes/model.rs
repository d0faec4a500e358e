//! Random operations through the layer do what they do in a real folder, and `undo` takes them back.

#[path = "../guests/shuffler/src/steps.rs"]
mod steps;

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{SESSION, call, data, rounds, set_mode, shuffling, text, tree};
use crate::support::{Ran, Workspace};

const NAMES: [&str; 4] = ["a", "b c", "d", "é"];
const ACTS: [&str; 20] = [
    "read",
    "stat",
    "list",
    "write",
    "write",
    "create-new",
    "append",
    "append",
    "write-at-3",
    "cut",
    "open",
    "copy",
    "rename",
    "rename",
    "rename",
    "rename",
    "mkdir",
    "mkdir",
    "remove",
    "rmdir",
];

fn plant(root: &Path) {
    for (name, mode) in [("a/a", 0o600), ("a/d/é", 0o755), ("b c", 0o644), ("d/b c", 0o640), ("é/é/a", 0o644)] {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), format!("first\nof {name}\n")).unwrap();
        set_mode(&root.join(name), mode);
    }
    set_mode(&root.join("a/d"), 0o750);
    symlink("a", root.join("link")).unwrap();
}

fn random_path(rng: &mut StdRng, may_pass_link: bool) -> String {
    let depth = *[1, 1, 2, 2, 2, 3].choose(rng).unwrap();
    let path = Vec::from_iter((0..depth).map(|_| *NAMES.choose(rng).unwrap())).join("/");
    if may_pass_link && rng.random_ratio(1, 10) { format!("link/{path}") } else { path }
}

/// Without modes, since a new file that takes another's place keeps that one's here, and not in a real folder.
fn contents(root: &Path) -> Vec<(Option<Vec<u8>>, PathBuf)> {
    Vec::from_iter(tree(root).into_keys().map(|path| (fs::read(root.join(&path)).ok(), path)))
}

/// Makes some calls, and takes the same steps in `real`.
fn run_session(workspace: &Workspace, real: &Path, seed: u64) {
    let mut rng = StdRng::seed_from_u64(seed);
    for _ in 0..5 {
        let mut sent = Vec::new();
        let mut expected = Vec::new();
        for number in 0..60 {
            let act = *ACTS.choose(&mut rng).unwrap();
            let path = random_path(&mut rng, true);
            let other = random_path(&mut rng, false);
            let from = |root: &str| {
                let is_path = matches!(act, "copy" | "rename");
                let other = if is_path { format!("{root}/{other}") } else { format!("line {number}\n") };
                [act.to_owned(), format!("{root}/{path}"), other]
            };
            let [act, path, other] = from(real.to_str().unwrap());
            expected.push(steps::take(&act, &path, &other));
            sent.push(from("/data"));
        }
        let result = Ran::of(&mut call(workspace, "shuffle", &sent)).ok().json();
        for ((step, found), expected) in sent.iter().zip(text(&result).split('\n')).zip(&expected) {
            assert_eq!(found, expected, "seed {seed}: {step:?}");
        }
        assert_eq!(contents(&workspace.dir.join("data")), contents(real), "seed {seed}");
    }
}

fn planted() -> (Workspace, PathBuf) {
    let workspace = shuffling("");
    let real = workspace.outside("real");
    plant(&real);
    plant(&workspace.dir.join("data"));
    (workspace, real)
}

#[test]
fn random_operations_match_a_real_folder_and_undo_restores_the_start() {
    for seed in 0..rounds("MODEL_SEEDS", 8) {
        let (workspace, real) = planted();
        let start = data(&workspace);
        run_session(&workspace, &real, seed);
        assert_ne!(data(&workspace), start);
        workspace.run(&["undo", SESSION]).ok();
        assert_eq!(data(&workspace), start, "seed {seed}");
    }
}

#[test]
#[ignore = "needs git"]
fn git_applies_the_diff_of_random_operations() {
    // A diff has no folders.
    let files = |root: &Path| Vec::from_iter(contents(root).into_iter().filter(|(bytes, _)| bytes.is_some()));
    for seed in 100..100 + rounds("MODEL_SEEDS", 4) {
        let (workspace, real) = planted();
        run_session(&workspace, &real, seed);
        let patched = workspace.outside("patched");
        plant(&patched);
        let diff = workspace.run(&["changes", SESSION]).ok().stdout;
        let mut git = Command::new("git");
        git.arg("apply").current_dir(&patched).stderr(std::process::Stdio::piped());
        let ran = Ran::fed(&mut git, diff.clone());
        assert_eq!(ran.code, 0, "seed {seed}: {}\n{diff}", ran.stderr);
        assert_eq!(files(&patched), files(&real), "seed {seed}");
    }
}
