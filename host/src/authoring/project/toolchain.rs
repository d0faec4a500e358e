//! What every language needs to find its compiler, or to install it.

use std::{
    ffi::OsStr,
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result};

use super::step;
use crate::terminal::say_plain;

/// What a program prints, if it is there and succeeds.
pub fn answer(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub fn command(program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// Whether `program --version` ends in a version whose first two numbers reach those of `wanted`.
pub fn is_at_least(program: impl AsRef<OsStr>, wanted: &str) -> bool {
    let numbers =
        |version: &str| version.split('.').take(2).map(|part| part.parse().unwrap_or(0)).collect::<Vec<u32>>();
    let said = answer(&mut command(program, &["--version"])).unwrap_or_default();
    said.rsplit([' ', 'v']).next().is_some_and(|found| numbers(found) >= numbers(wanted))
}

/// The Python that can run `module`.
pub fn python_with(module: &str, probe: &str) -> Option<&'static str> {
    ["python3", "python"].into_iter().find(|python| answer(&mut command(python, &["-m", module, probe])).is_some())
}

/// Runs an installer in a scratch folder, which becomes `folder` only when it is complete.
pub fn install_once(what: &str, folder: &Path, installer: impl FnOnce(&Path) -> Command) -> Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.exists()) else { return Ok(()) };
    let scratch =
        DirBuilder::new().recursive(true).mode(0o700).create(parent).and_then(|()| tempfile::tempdir_in(parent));
    let scratch = scratch.with_context(|| format!("cannot write to {}", parent.display()))?;
    say_plain(&format!("{what} is being installed, once, in {}", folder.display()));
    step::run(&format!("installing {what}"), installer(scratch.path()).current_dir(scratch.path()))?;
    match fs::rename(scratch.path(), folder) {
        // Another build may have finished the same job first.
        Err(error) if !folder.exists() => Err(error).with_context(|| format!("cannot make {}", folder.display())),
        _ => Ok(()),
    }
}

/// The files directly in `folder` that have this extension, in order.
pub fn files_ending(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    files.sort();
    files
}
