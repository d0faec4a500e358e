//! Installs what a project requires, for the Python in the sandbox and not for this machine's.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use toolward_policy::text::without_byte_order_mark;
use toolward_runtime::Digest;

use super::{PYTHON_VERSION, native, pip_install, python_with_pip};
use crate::{
    authoring::project::{step, toolchain::files_ending},
    terminal,
};

/// Many packages publish only compiled wheels, whose Python works without the compiled part.
/// Which platform those are for is of no matter, so one that every package supports is used on every machine.
const PLATFORMS: [&str; 6] = ["2014", "_2_17", "_2_24", "_2_27", "_2_28", "_2_34"];

/// A folder in the shape of a virtual environment, with what the project requires and nothing else.
pub fn install(project: &Path, needs_zones: bool, installs: &Path) -> Result<PathBuf> {
    let wanted = requirements(project)?;
    let environment = project.join(".packages");
    let packages = environment.join("lib/site-packages");
    let stamp = environment.join("requirements.sha256");
    // requirements.txt may include the others.
    let lists = files_ending(project, "txt").into_iter().filter_map(|list| fs::read(list).ok());
    let lists: Vec<u8> = lists.flatten().collect();
    let digest = Digest::of_parts(&[&lists, &wanted.join("\n"), &needs_zones.to_string()]).to_string();
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == digest) {
        return Ok(environment);
    }
    if stamp.exists() || packages.exists() {
        fs::remove_dir_all(&environment).with_context(|| format!("cannot empty {}", environment.display()))?;
    }
    fs::create_dir_all(&packages).with_context(|| format!("cannot make {}", packages.display()))?;

    if needs_zones || !wanted.is_empty() {
        let python = python_with_pip().context("packages and time zones need Python 3 with pip on PATH")?;
        let pip = |doing: &str, arguments: &[String]| {
            step::run(doing, pip_for_sandbox(python, &packages).args(arguments).current_dir(project))
        };
        if !wanted.is_empty() {
            pip("installing packages", &wanted)
                .with_context(|| format!("each package needs a wheel for Python {PYTHON_VERSION}"))?;
            native::replace_modules(&packages, python, installs)?;
        }
        // Any package may look up a zone. This is a run of its own, since a list with hashes admits nothing else.
        if !packages.join("tzdata").exists()
            && let Err(error) = pip("installing time zones", &["tzdata".to_owned()])
        {
            if needs_zones {
                return Err(error);
            }
            terminal::warn("tzdata could not be installed, so a package that looks up a time zone will fail");
        }
    }
    fs::write(&stamp, digest).with_context(|| format!("cannot write {}", stamp.display()))?;
    Ok(environment)
}

fn pip_for_sandbox(python: &str, into: &Path) -> Command {
    let mut pip = pip_install(python, into);
    pip.args(["--no-compile", "--no-warn-conflicts", "--only-binary", ":all:", "--python-version", PYTHON_VERSION]);
    pip.args(PLATFORMS.map(|platform| format!("--platform=manylinux{platform}_x86_64")));
    pip
}

/// pip's arguments for requirements.txt, or if that lists nothing, for the `dependencies` of pyproject.toml.
fn requirements(project: &Path) -> Result<Vec<String>> {
    let read = |name: &str| {
        let bytes = fs::read(project.join(name)).unwrap_or_default();
        without_byte_order_mark(&String::from_utf8_lossy(&bytes)).to_owned()
    };
    if read("requirements.txt").lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#')) {
        return Ok(vec!["--requirement=requirements.txt".to_owned()]);
    }
    let manifest: toml::Table = read("pyproject.toml").parse().context("pyproject.toml is not valid TOML")?;
    let listed = manifest.get("project").and_then(|project| project.get("dependencies")?.as_array());
    Ok(listed.into_iter().flatten().filter_map(toml::Value::as_str).map(str::to_owned).collect())
}
