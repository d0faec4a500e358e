//! Getting a file from elsewhere, recording it in a workspace, and taking it out again.

pub mod changes;
mod config_text;
mod installer;
mod pins;
pub mod registry;
pub mod remove;
pub mod repin;
pub mod restore;
mod source;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
pub use installer::{Candidate, Installer};
pub use pins::Pins;
pub use source::{Download, Origin, fetch};
use toolward_policy::{did_you_mean, units::Size};
use toolward_runtime::component_files;

use crate::terminal::usage;

const MAX_FILE_SIZE: Size = Size::mib(128);

/// A component's name must make a file that `tools/` shows, and nothing outside it.
pub fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.starts_with('.') || name.contains(|c: char| c.is_control() || "/\\".contains(c)) {
        bail!("{name:?} cannot name a file in tools/");
    }
    Ok(())
}

/// Where the component `name` is, in whatever letter case its extension has, or would be.
pub fn file_of(workspace: &Path, name: &str) -> Result<PathBuf> {
    check_name(name)?;
    let folder = workspace.join("tools");
    let mut files = component_files(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
    match files.remove(name).as_deref() {
        None => Ok(folder.join(format!("{name}.wasm"))),
        Some([file]) => Ok(file.clone()),
        Some(_) => bail!("{} has several files named {name}; remove all but one", folder.display()),
    }
}

/// Those of `known` that a person typed, perhaps as `tools/NAME.wasm`, or all of them if they typed none.
///
/// `kind` says what they are, as in "there is no component".
pub fn choose<'a>(typed: &[String], known: impl IntoIterator<Item = &'a String>, kind: &str) -> Result<Vec<String>> {
    let mut known: Vec<&str> = known.into_iter().map(String::as_str).collect();
    known.sort_unstable();
    known.dedup();
    let typed: Vec<&str> =
        typed.iter().map(|name| name.trim_start_matches("tools/").trim_end_matches(".wasm")).collect();
    if let Some(name) = typed.iter().find(|name| !known.contains(name)) {
        return Err(usage(format!("there is no {kind} `{name}`.{}", did_you_mean(name, known))));
    }
    Ok(known.into_iter().filter(|name| typed.is_empty() || typed.contains(name)).map(str::to_owned).collect())
}
