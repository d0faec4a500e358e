//! Changes to files are transactions, whichever tool makes them.

mod applying;
mod crashes;
mod model;
mod staging;
mod undoing;

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::support::{Ran, Workspace};

const SESSION: &str = "work";
const CONFIG: &str = r#"
autonomy = "autonomous"
tools.shuffle.rate = "unlimited"
components.shuffler.files = [{ path = "data", write = true }]
components.shuffler.tools = ["change"]
"#;

/// An act of `tests/guests/shuffler`, a path, and a second path or some text.
type Step<'a> = [&'a str; 3];

/// A workspace whose `data` folder the shuffler may change, with nobody asked.
fn shuffling(more_config: &str) -> Workspace {
    let workspace = Workspace::new().guest("shuffler").guest("prowler").config(&format!("{CONFIG}{more_config}"));
    fs::create_dir(workspace.dir.join("data")).unwrap();
    workspace
}

fn call(workspace: &Workspace, tool: &str, steps: &[impl serde::Serialize]) -> Command {
    workspace.command(&["call", "--json", "--session", SESSION, tool, &json!({ "steps": steps }).to_string()])
}

fn shuffle(workspace: &Workspace, steps: &[Step<'_>]) -> Ran {
    Ran::of(&mut call(workspace, "shuffle", steps))
}

/// Asserts that the call is `ok` and that each step was taken, and returns the call's id.
#[track_caller]
fn apply(workspace: &Workspace, steps: &[Step<'_>]) -> String {
    let result = shuffle(workspace, steps).ok().json();
    assert!(text(&result).lines().all(|line| line == "done"), "{result:#}");
    let record = workspace.audit(&["--last", "1"]).remove(0);
    record["call"].as_str().unwrap().to_owned()
}

fn text(result: &Value) -> &str {
    result["text"].as_str().unwrap()
}

fn read(workspace: &Workspace, name: &str) -> String {
    fs::read_to_string(workspace.dir.join("data").join(name)).unwrap()
}

/// Everything in a folder, hidden files too: its mode, and its bytes or where it leads.
fn tree(root: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let meta = path.symlink_metadata().unwrap();
            let bytes = meta.is_file().then(|| fs::read(&path).unwrap().escape_ascii().to_string());
            let described = format!("{:o} {bytes:?} {:?}", meta.mode(), path.read_link().ok());
            found.insert(path.strip_prefix(root).unwrap().to_owned(), described);
            folders.extend(meta.is_dir().then_some(path));
        }
    }
    found
}

fn data(workspace: &Workspace) -> BTreeMap<PathBuf, String> {
    tree(&workspace.dir.join("data"))
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
}

/// The number in this variable, for running a seeded test longer by hand.
fn rounds(variable: &str, usual: u64) -> u64 {
    std::env::var(variable).map_or(usual, |count| count.parse().unwrap())
}
