//! Fetches the packages that a Python or JavaScript project depends on.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::Value;
use toolward_runtime::Digest;

use super::{step, toolchain};

/// The Python inside componentize-py.
const PYTHON_VERSION: &str = "3.14";

/// A folder in the shape of a virtual environment, with what requirements.txt lists and nothing else.
pub fn python(project: &Path) -> Result<PathBuf> {
    let environment = project.join(".packages");
    let (packages, stamp) = (environment.join("lib/site-packages"), environment.join("requirements.sha256"));
    // requirements.txt may include the others.
    let lists = super::compile::files_ending(project, "txt").into_iter().filter_map(|list| fs::read(list).ok());
    let wanted = Digest::of(lists.flatten().collect::<Vec<u8>>()).to_string();
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(environment);
    }
    if stamp.exists() || packages.exists() {
        fs::remove_dir_all(&environment).with_context(|| format!("cannot empty {}", environment.display()))?;
    }
    fs::create_dir_all(&packages).with_context(|| format!("cannot make {}", packages.display()))?;

    let requirements = fs::read(project.join("requirements.txt")).unwrap_or_default();
    let requirements = String::from_utf8_lossy(&requirements);
    let mut lines = requirements.trim_start_matches('\u{feff}').lines().map(str::trim);
    if lines.any(|line| !line.is_empty() && !line.starts_with('#')) {
        let python = toolchain::python_with_pip().context("requirements.txt needs Python 3 with pip on PATH")?;
        let mut pip = toolchain::pip_install(python, &packages);
        pip.args(["--no-compile", "--only-binary", ":all:", "--platform", "any", "--python-version", PYTHON_VERSION]);
        step::run("installing requirements.txt", pip.args(["-r", "requirements.txt"]).current_dir(project))
            .context("a tool can use only packages that have a pure-Python wheel (…-none-any.whl)")?;
    }
    fs::write(&stamp, wanted).with_context(|| format!("cannot write {}", stamp.display()))?;
    Ok(environment)
}

/// Runs `npm install` if package.json names a package that is not there.
pub fn javascript(project: &Path) -> Result<()> {
    let text = fs::read_to_string(project.join("package.json")).unwrap_or_else(|_| "{}".into());
    let manifest: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).context("package.json is not JSON")?;
    let is_installed =
        |name: &String| project.ancestors().any(|folder| folder.join("node_modules").join(name).exists());
    if manifest.get("dependencies").and_then(Value::as_object).is_none_or(|names| names.keys().all(is_installed)) {
        return Ok(());
    }
    let mut npm = toolchain::command("npm", &["install", "--no-audit", "--no-fund"]);
    step::run("installing package.json's dependencies", npm.current_dir(project)).map(drop)
}
