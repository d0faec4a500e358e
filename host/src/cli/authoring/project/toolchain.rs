//! Finds each language's compiler, installs the two that can be pinned, and names what is missing.

use std::{
    ffi::OsStr,
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail};

use super::step;
use crate::cli::authoring::say;

const COMPONENTIZE_PY: &str = "0.25.1";
const JCO: &str = "1.42.0";
pub const RUST_TARGET: &str = "wasm32-wasip2";

/// What a program prints, if it is there and succeeds.
fn answer(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub fn command(program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// Whether `program --version` ends in a version whose first two numbers reach those of `wanted`.
fn is_at_least(program: impl AsRef<OsStr>, wanted: &str) -> bool {
    let numbers =
        |version: &str| version.split('.').take(2).map(|part| part.parse().unwrap_or(0)).collect::<Vec<u32>>();
    let said = answer(&mut command(program, &["--version"])).unwrap_or_default();
    said.rsplit([' ', 'v']).next().is_some_and(|found| numbers(found) >= numbers(wanted))
}

/// The Python that can run `module`.
fn python_with(module: &str, probe: &str) -> Option<&'static str> {
    ["python3", "python"].into_iter().find(|python| answer(&mut command(python, &["-m", module, probe])).is_some())
}

pub fn python_with_pip() -> Option<&'static str> {
    python_with("pip", "--version")
}

pub fn pip_install(python: &str, into: &Path) -> Command {
    let mut pip = command(python, &["-m", "pip", "install", "--disable-pip-version-check", "--no-input", "--no-user"]);
    pip.arg("--target").arg(into);
    pip
}

/// Runs an installer in a scratch folder, which becomes `folder` only when it is complete.
fn install_once(what: &str, folder: &Path, installer: impl FnOnce(&Path) -> Command) -> Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.exists()) else { return Ok(()) };
    let scratch =
        DirBuilder::new().recursive(true).mode(0o700).create(parent).and_then(|()| tempfile::tempdir_in(parent));
    let scratch = scratch.with_context(|| format!("cannot write to {}", parent.display()))?;
    say(&format!("{what} is not on PATH, so it is being installed, once, in {}", folder.display()));
    step::run(&format!("installing {what}"), installer(scratch.path()).current_dir(scratch.path()))?;
    match fs::rename(scratch.path(), folder) {
        // Another build may have finished the same job first.
        Err(error) if !folder.exists() => Err(error).with_context(|| format!("cannot make {}", folder.display())),
        _ => Ok(()),
    }
}

pub fn componentize_py(installs: &Path) -> Result<Command> {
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

pub fn jco(project: &Path, installs: &Path) -> Result<Command> {
    const PROGRAM: &str = "node_modules/.bin/jco";
    if let Some(found) = [project.join(PROGRAM), "jco".into()].into_iter().find(|jco| is_at_least(jco, JCO)) {
        return Ok(Command::new(found));
    }
    if !is_at_least("node", "20.0") || answer(&mut command("npm", &["--version"])).is_none() {
        bail!(
            "a JavaScript or TypeScript tool is built with jco {JCO}, which is not on PATH\n  \
             Install Node.js 20 or later with npm (https://nodejs.org), and `toolward build` will fetch it."
        );
    }
    let folder = installs.join(format!("jco-{JCO}"));
    install_once(&format!("jco {JCO}"), &folder, |scratch| {
        let package = format!("@bytecodealliance/jco@{JCO}");
        let mut npm = command("npm", &["install", "--no-audit", "--no-fund", "--ignore-scripts", &package]);
        npm.arg("--prefix").arg(scratch);
        npm
    })?;
    Ok(Command::new(folder.join(PROGRAM)))
}

pub fn cargo(project: &Path) -> Result<Command> {
    // Asked inside the project, where a rust-toolchain.toml may choose another toolchain.
    let mut ask = command("rustc", &["--print", "target-libdir", "--target", RUST_TARGET]);
    match answer(ask.current_dir(project)) {
        Some(libraries) if Path::new(&libraries).is_dir() => Ok(Command::new("cargo")),
        Some(_) => bail!("Rust's {RUST_TARGET} target is not installed\n  Run `rustup target add {RUST_TARGET}`."),
        None => bail!(
            "a Rust tool is built with cargo and rustc, which are not on PATH or are too old\n  \
             Install them from https://rustup.rs, then run `rustup target add {RUST_TARGET}`."
        ),
    }
}

pub fn go() -> Result<Command> {
    let missing =
        "a Go tool is built with go, which is not on PATH\n  Install Go 1.21 or later from https://go.dev/dl.";
    answer(&mut command("go", &["version"])).map(|_| Command::new("go")).context(missing)
}

pub fn zig() -> Result<Command> {
    // pipx installs PyPI's ziglang under the second name.
    let on_path = ["zig", "python-zig"].into_iter().find(|zig| answer(&mut command(zig, &["version"])).is_some());
    let in_python = || python_with("ziglang", "version").map(|python| command(python, &["-m", "ziglang"]));
    on_path.map(Command::new).or_else(in_python).context(
        "a C tool is built with zig, which is not on PATH\n  \
         Run `pip install ziglang`, or download it from https://ziglang.org/download.",
    )
}
