//! Finds the component behind the host's own `run_python`, or builds it.

use std::{
    fs::{self, DirBuilder, File},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use toolward_runtime::Digest;

use crate::{
    authoring::project::{Example, Project, Start},
    terminal::say_plain,
    workspace::{RUN_PYTHON, Workspace, starter::write_atomically},
};

const DIGEST_DIGITS: usize = 16;

/// The component's name and file, if the workspace offers it.
pub fn component(workspace: &Workspace) -> Result<Option<(String, PathBuf)>> {
    let Some(python) = &workspace.python else { return Ok(None) };
    let mut packages = python.packages.clone();
    packages.sort();
    let requirements = packages.join("\n");
    // The name says what it was built from, so that one left by another release is never used.
    let digest = Digest::of_parts(&[&Example::RunPython.source_digest().to_string(), &requirements]).to_string();
    let name = format!("{RUN_PYTHON}-{digest:.DIGEST_DIGITS$}.wasm");

    let mut file = std::env::current_exe()?.with_file_name(&name);
    if !file.is_file() {
        file = workspace.home.cache.join("bundled").join(&name);
        build_once(&file, &requirements, &workspace.home.cache.join("toolchains")).with_context(|| {
            let ready_made = format!("; or put {name}, from the release archive, beside the toolward program");
            let or = if packages.is_empty() { ready_made.as_str() } else { "" };
            format!("cannot build {RUN_PYTHON}, which takes Python 3 with pip and a way to its package index{or}")
        })?;
    }
    Ok(Some((RUN_PYTHON.to_owned(), file)))
}

fn build_once(file: &Path, requirements: &str, installs: &Path) -> Result<()> {
    if file.is_file() {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(file.parent().unwrap_or(file))?;
    // Commands that start together wait for one build.
    let turn = File::create(file.with_extension("lock"))?;
    turn.lock()?;
    if file.is_file() {
        return Ok(());
    }
    say_plain(&format!("Building {RUN_PYTHON}. This happens once, and takes about a minute."));
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let project = Project::create(scratch.path(), RUN_PYTHON, Start::Example(Example::RunPython))?;
    let list = scratch.path().join("requirements.txt");
    fs::write(&list, fs::read_to_string(&list)? + requirements)?;
    write_atomically(file, &project.compile(installs)?)
}
