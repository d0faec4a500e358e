//! Python projects.

mod native;
mod packages;
mod sources;

use std::{path::Path, process::Command};

use anyhow::{Context, Result, anyhow, bail};

use super::{
    embedded::{File, files},
    step,
    toolchain::{command, install_once, is_at_least, python_with},
};

const COMPONENTIZE_PY: &str = "0.25.1";
/// The Python inside componentize-py.
const PYTHON_VERSION: &str = "3.14";

pub const TEMPLATE: &[File] = &files!["tools/templates/python/" => "": ["tool.py", "test_tool.py", "requirements.txt"]];

pub const SDK: &[File] = &files![
    "wit/" => "wit/deps/toolward/": ["tool.wit", "host.wit"],
    "tools/python/toolward/" => "": [
        "__init__.py", "_component.py", "_connection.py", "_docstring.py", "_failures.py", "_pydantic.py",
        "_results.py", "_schema.py", "_sockets.py", "_tls.py", "_tool.py", "host.py", "http.py", "state.py",
        "testing.py", "wit/world.wit",
    ],
    "tools/python/toolward/_sandbox/" => "_sandbox/": [
        "__init__.py", "libraries.py", "mcp_server.py", "project.py", "real_host.py", "ssl.py", "stored_files.py",
    ],
];

pub const IGNORED: &str = "/tools/\n/.packages/\n__pycache__/\n";

pub const RUN_PYTHON: &[File] =
    &files!["tools/run_python/" => "": ["tool.py", "folders.py", "other_tools.py", "requirements.txt"]];

pub fn compile(project: &Path, installs: &Path, output: &Path) -> Result<()> {
    let mut compiler = componentize_py(installs)?;
    let staged = tempfile::tempdir().context("cannot make a temporary folder")?;
    let sources = sources::stage(project, staged.path())?;
    let environment = packages::install(project, sources.names_zoneinfo, installs)?;
    compiler.args(["-d", "toolward/wit", "-w", "python-tool", "componentize", "toolward._component", "-o"]).arg(output);
    // Without this, the machine's own packages would be in reach, and the project would build only here.
    compiler.env("VIRTUAL_ENV", environment).env("RUST_BACKTRACE", "0").current_dir(staged.path());
    step::run("compiling with componentize-py", &mut compiler).map_err(|error| {
        let report = error.to_string();
        authors_traceback(&report).map_or(error, |traceback| anyhow!("importing the project failed: {traceback}"))
    })?;
    sources.say_data_files();
    Ok(())
}

/// The part of componentize-py's report that concerns the project, which it mounts at `/0`, and its packages at `/1`.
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
    let lines: Vec<_> = lines.collect();
    let start = if lines.len() > 1 { "\n" } else { "" };
    Some(format!("{start}{}", lines.join("\n").replace("\"/0/", "\"").replace("\"/1/", "\"site-packages/")))
}

fn componentize_py(installs: &Path) -> Result<Command> {
    if is_at_least("componentize-py", COMPONENTIZE_PY) {
        return Ok(Command::new("componentize-py"));
    }
    let package = format!("componentize-py=={COMPONENTIZE_PY}");
    let Some(python) = python_with_pip() else {
        bail!(
            "Python tools are built with componentize-py {COMPONENTIZE_PY}, which is not on PATH\n  \
             Install Python 3 with pip, and toolward will fetch it; or run `pipx install {package}`."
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
