//! Builds the tools in `tools/` for WebAssembly, so that the binary can embed them, and tunes its link.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use sha2::{Digest, Sha256};

const TARGET: &str = "wasm32-wasip2";
const INPUTS: &[&str] = &[
    ".cargo/config.toml",
    "wit",
    "tools/Cargo.toml",
    "tools/Cargo.lock",
    "tools/sdk",
    "tools/bundled",
    "tools/scenarios",
];

/// What the outer build sets for the host, and would misapply to WebAssembly.
const HOST_ONLY: &[&str] =
    &["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "CARGO_BUILD_RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS"];

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    for input in INPUTS {
        println!("cargo::rerun-if-changed={input}");
    }
    if can_pack_relocations() {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    if let Err(error) = ensure_target().and_then(|()| build()) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Packed relocations spare each start from reading megabytes of the binary. They need glibc 2.36.
fn can_pack_relocations() -> bool {
    let printed = Command::new("getconf").arg("GNU_LIBC_VERSION").output().map(|output| output.stdout);
    let version = String::from_utf8(printed.unwrap_or_default()).unwrap_or_default();
    let minor = version.trim().strip_prefix("glibc 2.").and_then(|minor| minor.parse::<u32>().ok());
    env::var("HOST") == env::var("TARGET") && minor.is_some_and(|minor| minor >= 36)
}

fn variable(name: &str) -> Result<PathBuf> {
    Ok(env::var_os(name).ok_or_else(|| format!("cargo did not set {name}"))?.into())
}

fn ensure_target() -> Result<()> {
    let printed = Command::new(variable("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    let libraries = PathBuf::from(String::from_utf8(printed.stdout)?.trim());
    let is_installed = || fs::read_dir(&libraries).is_ok_and(|mut entries| entries.next().is_some());
    if is_installed() {
        return Ok(());
    }
    let cause = match Command::new("rustup").args(["target", "add", TARGET]).output() {
        Ok(_) if is_installed() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(format!(
        "toolward's tools need Rust's {TARGET} target, and `rustup target add {TARGET}` did not install it: {cause}\n\
         Install that target for the Rust you are using, then build again."
    )
    .into())
}

fn build() -> Result<()> {
    let out = variable("OUT_DIR")?;
    // Beside the profile's other output, so that `cargo check`, `cargo build` and the tests' guests share it.
    // Checkouts that share a build folder each name their own, since cargo would take one's guests for another's.
    let folder = variable("TOOLWARD_GUESTS_DIR").unwrap_or(out.ancestors().nth(3).unwrap_or(&out).join("guests"));
    println!("cargo::rustc-env=TOOLWARD_GUESTS_DIR={}", folder.display());

    let mut cargo = Command::new(variable("CARGO")?);
    let profile = if env::var("PROFILE").is_ok_and(|profile| profile == "release") { "shipped" } else { "release" };
    cargo.args(["build", "--profile", profile, "--locked", "--target", TARGET]);
    cargo.current_dir(variable("CARGO_MANIFEST_DIR")?.join("tools"));
    cargo.env("CARGO_TARGET_DIR", &folder).env("CARGO_BUILD_BUILD_DIR", &folder);
    for name in HOST_ONLY {
        cargo.env_remove(name);
    }
    if !cargo.status()?.success() {
        return Err("the tools in tools/ did not build; see cargo's messages above".into());
    }
    copy_components(&folder.join(TARGET).join(profile), &out)
}

fn copy_components(built: &Path, out: &Path) -> Result<()> {
    for entry in fs::read_dir(built)? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension == "wasm") {
            let (wasm, copy) = (fs::read(entry.path())?, out.join(entry.file_name()));
            // The binary knows its own tools by their digests, which would cost each start milliseconds to compute.
            fs::write(copy.with_extension("sha256"), Sha256::digest(&wasm))?;
            fs::write(copy, wasm)?;
        }
    }
    Ok(())
}
