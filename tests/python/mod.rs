//! Python tools, and `run_python`.

mod building;
mod libraries;
mod mcp_server;
mod run_python;
mod scripts;

use std::{fs, path::Path};

use serde_json::Value;

use crate::support::Workspace;

/// Copies `projects/NAME` into the workspace.
fn add_project(workspace: &Workspace, name: &str) {
    fn copy(workspace: &Workspace, from: &Path, to: &str) {
        for entry in from.read_dir().unwrap().map(Result::unwrap) {
            let to = format!("{to}/{}", entry.file_name().display());
            if entry.path().is_dir() {
                copy(workspace, &entry.path(), &to);
            } else {
                workspace.write(&to, fs::read(entry.path()).unwrap());
            }
        }
    }
    copy(workspace, &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/python/projects").join(name), name);
}

/// A workspace in which nothing asks, with the component that `builder` has built.
fn with_component(builder: &Workspace, name: &str, config: &str) -> Workspace {
    let workspace = Workspace::new().config(&format!("{config}\n[[rules]]\ntool = '*'\nthen = 'allow'"));
    let file = format!("tools/{name}.wasm");
    fs::copy(builder.dir.join(&file), workspace.dir.join(&file)).unwrap();
    workspace
}

/// `FILE:LINE`, for the line of a project's file that holds `code`.
fn place(project: &str, file: &str, code: &str) -> String {
    let path = format!("{}/tests/python/projects/{project}/{file}", env!("CARGO_MANIFEST_DIR"));
    let index = fs::read_to_string(path).unwrap().lines().position(|line| line.contains(code)).unwrap();
    format!("{file}:{}", index + 1)
}

#[track_caller]
fn assert_ends(result: &Value, status: &str, words: &str) {
    assert_eq!(result["status"], status, "{result}");
    assert!(result["text"].as_str().unwrap().contains(words), "{words:?} is not in {result}");
}
