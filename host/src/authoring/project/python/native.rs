//! Packages' compiled modules, which are for another machine than the sandbox.
//!
//! A few that are written in Rust are compiled again, for WebAssembly. Each of the rest becomes a module that says
//! why it is missing, so that a package with a fallback in Python uses that.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::PYTHON_VERSION;
use crate::{
    authoring::project::{
        rust::{RUST_TARGET, cargo},
        step,
        toolchain::{command, files_ending},
    },
    terminal::say_plain,
};

/// The distribution, the package that it installs, and the module in that which is compiled.
const RUST_MODULES: [(&str, &str, &str); 2] =
    [("pydantic_core", "pydantic_core", "_pydantic_core"), ("rpds_py", "rpds", "rpds")];

const STAND_IN: &str = "from toolward._failures import NativeCodeError\n\nraise NativeCodeError(__name__)\n";

/// A shared library that leaves libc and Python for componentize-py to link.
const LINK_ARGUMENTS: [&str; 4] =
    ["-shared", "--experimental-pic", "--no-export-dynamic", "--unresolved-symbols=import-dynamic"];
const EMPTY_ARCHIVE: &str = "!<arch>\n";

pub fn replace_modules(packages: &Path, python: &str, installs: &Path) -> Result<()> {
    leave_stand_ins(packages).with_context(|| format!("cannot prepare {}", packages.display()))?;
    for (distribution, package, module) in RUST_MODULES {
        let Some(version) = installed_version(packages, distribution) else { continue };
        let built = installs.join(format!("{distribution}-{version}-python{PYTHON_VERSION}.so"));
        if !built.is_file() {
            compile(distribution, &version, module, python, &built).with_context(|| {
                format!("{distribution} is written in Rust, and has to be compiled for WebAssembly")
            })?;
        }
        let folder = packages.join(package);
        fs::remove_file(folder.join(format!("{module}.py")))?;
        fs::copy(&built, folder.join(format!("{module}.cpython-{}-wasm32-wasi.so", PYTHON_VERSION.replace('.', ""))))?;
    }
    Ok(())
}

fn leave_stand_ins(folder: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()? {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() {
            leave_stand_ins(&entry.path())?;
        } else if name.ends_with(".so") || name.contains(".so.") {
            fs::remove_file(entry.path())?;
            let source = folder.join(format!("{}.py", name.split('.').next().unwrap_or_default()));
            if !source.exists() {
                fs::write(source, STAND_IN)?;
            }
        }
    }
    Ok(())
}

fn installed_version(packages: &Path, distribution: &str) -> Option<String> {
    let version = |record: &PathBuf| {
        Some(record.file_stem()?.to_str()?.strip_prefix(distribution)?.strip_prefix('-')?.to_owned())
    };
    files_ending(packages, "dist-info").iter().find_map(version)
}

/// Cross-compiles a distribution's source, and leaves the module at `built`.
fn compile(distribution: &str, version: &str, module: &str, python: &str, built: &Path) -> Result<()> {
    let installs = built.parent().unwrap_or(built);
    let scratch = fs::create_dir_all(installs).and_then(|()| tempfile::tempdir_in(installs));
    let scratch = scratch.with_context(|| format!("cannot write to {}", installs.display()))?;
    let scratch = scratch.path();
    let mut cargo = cargo(scratch)?;
    say_plain(&format!("{distribution} {version} is being compiled, once. That can take a few minutes."));

    let mut download = command(python, &["-m", "pip", "download", "--disable-pip-version-check", "--no-deps"]);
    download.args(["--no-binary", distribution, &format!("{distribution}=={version}")]);
    step::run(&format!("fetching {distribution}"), download.current_dir(scratch))?;
    let stem = format!("{distribution}-{version}");
    let mut unpack = command(python, &["-m", "tarfile", "--extract", &format!("{stem}.tar.gz")]);
    step::run(&format!("unpacking {distribution}"), unpack.current_dir(scratch))?;

    let interpreter = scratch.join("pyo3.txt");
    let settings = "shared=true\npointer_width=32\nsuppress_build_script_link_lines=true";
    fs::write(&interpreter, format!("implementation=CPython\nversion={PYTHON_VERSION}\n{settings}\n"))?;
    // rustc asks the linker for a libc whatever it is told.
    fs::write(scratch.join("libc.a"), EMPTY_ARCHIVE)?;
    // Without this, cargo would take a workspace further up, such as the one that holds the cache, for this crate's.
    let manifest = scratch.join(&stem).join("Cargo.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)? + "\n[workspace]\n")?;

    cargo.args(["rustc", "--lib", "--release", "--locked", "--crate-type", "cdylib", "--target", RUST_TARGET]);
    cargo.arg("--target-dir").arg(scratch.join("target"));
    cargo.args(["--", "-C", "link-self-contained=no", "-L"]).arg(scratch);
    cargo.args(LINK_ARGUMENTS.map(|argument| format!("-Clink-arg={argument}")));
    cargo.envs([
        ("CARGO_ENCODED_RUSTFLAGS", "-Crelocation-model=pic"),
        ("CARGO_PROFILE_RELEASE_LTO", "off"),
        ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "s"),
        ("CARGO_PROFILE_RELEASE_STRIP", "debuginfo"),
        ("PYO3_BUILD_EXTENSION_MODULE", "1"),
    ]);
    cargo.env("PYO3_CONFIG_FILE", interpreter).current_dir(scratch.join(stem));
    step::run(&format!("compiling {distribution}"), &mut cargo)?;
    let output = scratch.join(format!("target/{RUST_TARGET}/release/{module}.wasm"));
    fs::rename(output, built).with_context(|| format!("cannot make {}", built.display()))
}
