//! C projects.

use std::{path::Path, process::Command};

use anyhow::{Context, Result};

use super::{
    embedded::{File, files},
    step,
    toolchain::{answer, command, files_ending, python_with},
};

pub const TEMPLATE: &[File] = &files!["tools/templates/c/" => "": ["tool.c", "tests/tool_test.c"]];

pub const SDK: &[File] = &files!["tools/c/toolward/" => "": ["testing.h", "toolward.h"]];

pub const IGNORED: &str = "/tools/\n/a.out\n";

pub fn compile(project: &Path, output: &Path) -> Result<()> {
    let mut zig = zig()?;
    zig.args(["cc", "--target=wasm32-wasi", "-O2", "-s", "-Wall", "-I.", "-o"]).arg(output);
    zig.args(files_ending(project, "c")).args(files_ending(&project.join("src"), "c"));
    step::run("compiling with zig cc", zig.current_dir(project)).map(drop)
}

fn zig() -> Result<Command> {
    // pipx installs PyPI's ziglang under the second name.
    let on_path = ["zig", "python-zig"].into_iter().find(|zig| answer(&mut command(zig, &["version"])).is_some());
    let in_python = || python_with("ziglang", "version").map(|python| command(python, &["-m", "ziglang"]));
    on_path.map(Command::new).or_else(in_python).context(
        "a C tool is built with zig, which is not on PATH\n  \
         Run `pip install ziglang`, or download it from https://ziglang.org/download.",
    )
}
