//! Python projects.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, bail};
use toolward_policy::text::without_byte_order_mark;
use toolward_runtime::Digest;

use super::{
    embedded::{File, files},
    step,
    toolchain::{command, files_ending, install_once, is_at_least, python_with},
};

const COMPONENTIZE_PY: &str = "0.25.1";

pub const TEMPLATE: &[File] = &files!["tools/templates/python/" => "": ["tool.py", "requirements.txt"]];

pub const SDK: &[File] = &files![
    "wit/" => "wit/deps/toolward/": ["tool.wit", "host.wit"],
    "tools/python/toolward/" => "": [
        "__init__.py", "_component.py", "_docstring.py", "_results.py", "_schema.py", "_snapshot.py",
        "_tool.py", "host.py", "http.py", "state.py", "wit/world.wit",
    ],
];

pub const IGNORED: &str = "/tools/\n/.packages/\n__pycache__/\n";

pub const RUN_PYTHON: &[File] = &files!["tools/run_python/" => "": ["tool.py"]];

pub fn compile(project: &Path, installs: &Path, output: &Path) -> Result<()> {
    let mut compiler = componentize_py(installs)?;
    compiler.args(["-d", "toolward/wit", "-w", "python-tool", "componentize", "toolward._component", "-o"]).arg(output);
    // Without this, the machine's own packages would be in reach, and the project would build only here.
    compiler.env("VIRTUAL_ENV", install_packages(project)?).env("RUST_BACKTRACE", "0").current_dir(project);
    step::run("compiling with componentize-py", &mut compiler).map(drop).map_err(|error| {
        let report = error.to_string();
        authors_traceback(&report)
            .map_or(error, |traceback| anyhow!("tool.py failed while it was imported:\n{traceback}"))
    })
}

/// The part of componentize-py's report that concerns the project, which it mounts at `/0`.
fn authors_traceback(report: &str) -> Option<String> {
    let (_, traceback) = report.split_once("AssertionError: Traceback (most recent call last):\n")?;
    let traceback = traceback.split("\n\nCaused by:").next()?.trim_end();
    let mut is_ours = false;
    let lines = traceback.lines().filter(|line| {
        if let Some(file) = line.strip_prefix("  File \"") {
            is_ours = ["/0/toolward/", "/python/importlib/", "<frozen"].iter().any(|start| file.starts_with(start));
        }
        !is_ours || !line.starts_with("  ")
    });
    Some(lines.collect::<Vec<_>>().join("\n").replace("\"/0/", "\""))
}

fn componentize_py(installs: &Path) -> Result<Command> {
    if is_at_least("componentize-py", COMPONENTIZE_PY) {
        return Ok(Command::new("componentize-py"));
    }
    let package = format!("componentize-py=={COMPONENTIZE_PY}");
    let Some(python) = python_with_pip() else {
        bail!(
            "a Python tool is built with componentize-py {COMPONENTIZE_PY}, which is not on PATH\n  \
             Install Python 3 with pip, and `toolward build` will fetch it; or run `pipx install {package}`."
        );
    };
    let folder = installs.join(format!("componentize-py-{COMPONENTIZE_PY}"));
    install_once(&format!("componentize-py {COMPONENTIZE_PY}"), &folder, |scratch| {
        let mut pip = pip_install(python, scratch);
        pip.args(["--only-binary", ":all:", &package]);
        pip
    })?;
    let mut compiler = Command::new(python);
    compiler.arg(folder.join("bin/componentize-py")).env("PYTHONPATH", &folder);
    Ok(compiler)
}

fn python_with_pip() -> Option<&'static str> {
    python_with("pip", "--version")
}

fn pip_install(python: &str, into: &Path) -> Command {
    let mut pip = command(python, &["-m", "pip", "install", "--disable-pip-version-check", "--no-input", "--no-user"]);
    pip.arg("--target").arg(into);
    pip
}

/// The Python inside componentize-py.
const PYTHON_VERSION: &str = "3.14";

/// A folder in the shape of a virtual environment, with what requirements.txt lists and nothing else.
fn install_packages(project: &Path) -> Result<PathBuf> {
    let environment = project.join(".packages");
    let (packages, stamp) = (environment.join("lib/site-packages"), environment.join("requirements.sha256"));
    // requirements.txt may include the others.
    let lists = files_ending(project, "txt").into_iter().filter_map(|list| fs::read(list).ok());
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
    let mut lines = without_byte_order_mark(&requirements).lines().map(str::trim);
    if lines.any(|line| !line.is_empty() && !line.starts_with('#')) {
        let python = python_with_pip().context("requirements.txt needs Python 3 with pip on PATH")?;
        let mut pip = pip_install(python, &packages);
        pip.args(["--no-compile", "--only-binary", ":all:", "--platform", "any", "--python-version", PYTHON_VERSION]);
        step::run("installing requirements.txt", pip.args(["-r", "requirements.txt"]).current_dir(project))
            .context("a tool can use only packages that have a pure-Python wheel (…-none-any.whl)")?;
    }
    fs::write(&stamp, wanted).with_context(|| format!("cannot write {}", stamp.display()))?;
    Ok(environment)
}
