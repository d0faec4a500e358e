//! Rust projects.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{
    embedded::{File, files},
    step,
    toolchain::{answer, command},
};

pub const RUST_TARGET: &str = "wasm32-wasip2";

pub const TEMPLATE: &[File] =
    &files!["tools/templates/rust/" => "": ["Cargo.toml.template"], "tools/templates/rust/" => "src/": ["lib.rs"]];

pub const SDK: &[File] = &files![
    "wit/" => "wit/": ["tool.wit", "host.wit"],
    "tools/sdk/" => "tools/sdk/": ["Cargo.toml", "macros/Cargo.toml", "macros/src/lib.rs"],
    "tools/sdk/src/" => "tools/sdk/src/": [
        "lib.rs", "failure.rs", "host.rs", "http.rs", "output.rs", "provider.rs", "schema.rs",
    ],
];

pub const IGNORED: &str = "/tools/\n/target/\n";

pub fn compile(project: &Path) -> Result<PathBuf> {
    let mut cargo = cargo(project)?;
    cargo.args(["build", "--release", "--target", RUST_TARGET, "--message-format", "json-render-diagnostics"]);
    let printed = step::run("compiling with cargo", cargo.current_dir(project))?;
    // Only cargo knows where its target folder is.
    let messages = printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let files = messages.flat_map(|message| message.get("filenames").and_then(Value::as_array).cloned()).flatten();
    let wasm =
        files.filter_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from)).next_back();
    wasm.context("cargo built no .wasm\n  Put `crate-type = [\"cdylib\"]` under `[lib]` in Cargo.toml.")
}

pub fn cargo(project: &Path) -> Result<Command> {
    // Asked inside the project, where a rust-toolchain.toml may choose another toolchain.
    let mut ask = command("rustc", &["--print", "target-libdir", "--target", RUST_TARGET]);
    match answer(ask.current_dir(project)) {
        Some(libraries) if Path::new(&libraries).is_dir() => Ok(Command::new("cargo")),
        Some(_) => bail!("Rust's {RUST_TARGET} target is not installed\n  Run `rustup target add {RUST_TARGET}`."),
        None => bail!(
            "Rust is compiled with cargo and rustc, which are not on PATH or are too old\n  \
             Install them from https://rustup.rs, then run `rustup target add {RUST_TARGET}`."
        ),
    }
}
