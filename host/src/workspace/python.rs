//! Whether a workspace offers the host's own `run_python`, and what that is granted.

use std::path::Path;

use toolward_policy::{
    Config,
    config::{Grants, Python},
};
use toolward_runtime::component_files;

use crate::terminal::FILE_TOOLS;

/// The name of both the component and its tool.
pub const RUN_PYTHON: &str = "run_python";

/// None if neither `[python]` nor `--python` asks for it, or if the workspace has a file of that name, which wins.
pub(super) fn settings(dir: &Path, config: &Config, has_flag: bool) -> Option<Python> {
    let wanted = config.python.clone().or_else(|| has_flag.then(Python::default))?;
    let has_own = component_files(&dir.join("tools")).is_ok_and(|files| files.contains_key(RUN_PYTHON));
    (!has_own).then_some(wanted)
}

/// Gives it the file tools' folders, and every tool. Doing so twice adds only what the file tools have gained.
///
/// An operator's own `[components.run_python]` is the more exact: its folders win, and it may call only its `tools`.
pub(super) fn grant(config: &mut Config) {
    let mut folders = config.components.get(FILE_TOOLS).map(|grants| grants.files.clone()).unwrap_or_default();
    let every_tool = || Grants { tools: vec!["*".to_owned()], ..Grants::default() };
    let grants = config.components.entry(RUN_PYTHON.to_owned()).or_insert_with(every_tool);
    folders.retain(|folder| !grants.files.iter().any(|own| own.at == folder.at));
    grants.files.splice(0..0, folders);
}
