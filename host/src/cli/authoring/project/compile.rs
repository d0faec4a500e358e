//! The command that turns each kind of project into WebAssembly.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::{Language, Project, packages, step, toolchain};

impl Project {
    /// Returns the bytes of the `.wasm`. A compiler that has to be fetched goes in `installs`.
    pub fn compile(&self, installs: &Path) -> Result<Vec<u8>> {
        self.refresh_sdk()?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut output = scratch.path().join("tool.wasm");
        match self.language {
            Language::Rust => output = rust(&self.folder)?,
            Language::Python => python(&self.folder, installs, &output)?,
            Language::Js | Language::Ts => javascript(&self.folder, installs, &output)?,
            Language::Go => go(&self.folder, &output)?,
            Language::C => c(&self.folder, &output)?,
        }
        fs::read(&output).with_context(|| format!("the compiler did not write {}", output.display()))
    }
}

/// The files directly in `folder` that have this extension, in order.
pub(super) fn files_ending(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    files.sort();
    files
}

fn rust(project: &Path) -> Result<PathBuf> {
    let mut cargo = toolchain::cargo(project)?;
    cargo.args([
        "build",
        "--release",
        "--target",
        toolchain::RUST_TARGET,
        "--message-format",
        "json-render-diagnostics",
    ]);
    let printed = step::run("compiling with cargo", cargo.current_dir(project))?;
    // Only cargo knows where its target folder is.
    let messages = printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let files = messages.flat_map(|message| message.get("filenames").and_then(Value::as_array).cloned()).flatten();
    let wasm =
        files.filter_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from)).next_back();
    wasm.context("cargo built no .wasm\n  Put `crate-type = [\"cdylib\"]` under `[lib]` in Cargo.toml.")
}

fn python(project: &Path, installs: &Path, output: &Path) -> Result<()> {
    let mut compiler = toolchain::componentize_py(installs)?;
    compiler.args(["-d", "toolward/wit", "-w", "python-tool", "componentize", "toolward._component", "-o"]).arg(output);
    // Without this, the machine's own packages would be in reach, and the project would build only here.
    compiler.env("VIRTUAL_ENV", packages::python(project)?).env("RUST_BACKTRACE", "0").current_dir(project);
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

fn javascript(project: &Path, installs: &Path, output: &Path) -> Result<()> {
    let mut jco = toolchain::jco(project, installs)?;
    packages::javascript(project)?;
    jco.args(["componentize", "toolward/component.js", "--bundle", "--bundle-config", "toolward/bundle.config.mjs"]);
    jco.args(["--wit", "toolward/wit", "--world-name", "js-tool", "--disable", "fetch-event", "--out"]).arg(output);
    step::run("compiling with jco", jco.current_dir(project)).map(drop)
}

fn go(project: &Path, output: &Path) -> Result<()> {
    let mut go = toolchain::go()?;
    go.args(["build", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o"]).arg(output);
    go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0"), ("GOWORK", "off")]);
    step::run("compiling with go", go.current_dir(project)).map(drop)
}

fn c(project: &Path, output: &Path) -> Result<()> {
    let mut zig = toolchain::zig()?;
    zig.args(["cc", "--target=wasm32-wasi", "-O2", "-s", "-Wall", "-I.", "-o"]).arg(output);
    zig.args(files_ending(project, "c")).args(files_ending(&project.join("src"), "c"));
    step::run("compiling with zig cc", zig.current_dir(project)).map(drop)
}
