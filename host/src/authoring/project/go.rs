//! Go projects.

use std::{path::Path, process::Command};

use anyhow::{Context, Result};

use super::{
    embedded::{File, files},
    step,
    toolchain::{answer, command},
};

pub const TEMPLATE: &[File] = &files!["tools/templates/go/" => "": ["main.go", "go.mod"]];

pub const SDK: &[File] = &files!["tools/go/toolward/" => "": ["toolward.go"]];

pub const IGNORED: &str = "/tools/\n";

pub fn compile(project: &Path, output: &Path) -> Result<()> {
    let mut go = go()?;
    go.args(["build", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o"]).arg(output);
    go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0"), ("GOWORK", "off")]);
    step::run("compiling with go", go.current_dir(project)).map(drop)
}

fn go() -> Result<Command> {
    let missing =
        "a Go tool is built with go, which is not on PATH\n  Install Go 1.21 or later from https://go.dev/dl.";
    answer(&mut command("go", &["version"])).map(|_| Command::new("go")).context(missing)
}
