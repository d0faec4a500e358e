//! Builds the test components in `tests/guests` from source.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex, Once, OnceLock},
};

use serde_json::Value;

/// The `.wasm` of the crate in `tests/guests/NAME`, or of the command in `tests/guests/NAME.rs`, built once in a test run.
pub fn guest(name: &str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<String, Arc<OnceLock<PathBuf>>>> = Mutex::new(BTreeMap::new());
    let slot = BUILT.lock().unwrap().entry(name.to_owned()).or_default().clone();
    slot.get_or_init(|| build_command(name).unwrap_or_else(|| build(name))).clone()
}

/// A command is a lone file, because `cargo install --git` refuses a repository with a second binary package.
fn build_command(name: &str) -> Option<PathBuf> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/guests/{name}.rs"));
    let wasm = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.wasm"));
    source.exists().then(|| {
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "--target=wasm32-wasip2", "-O", "-Cstrip=symbols", "-o"]).arg(&wasm).arg(source);
        assert!(rustc.status().unwrap().success(), "{name} did not build");
        wasm
    })
}

#[test]
fn no_guest_package_has_a_binary_that_would_break_cargo_install() {
    for workspace in ["tools", "tests/guests"] {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["metadata", "--no-deps", "--format-version=1"]);
        let printed = cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(workspace)).output().unwrap().stdout;
        let metadata: Value = serde_json::from_slice(&printed).unwrap();
        let targets = metadata["packages"].as_array().unwrap().iter().flat_map(|p| p["targets"].as_array().unwrap());
        let programs: Vec<_> = targets.filter(|t| t["kind"][0] == "bin" || t["kind"][0] == "example").collect();
        assert!(programs.is_empty(), "{programs:#?}");
    }
}

fn build(name: &str) -> PathBuf {
    // Start from the versions that the bundled tools use.
    static LOCKED: Once = Once::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let lock = root.join("tests/guests/Cargo.lock");
    LOCKED.call_once(|| {
        if !lock.exists() {
            fs::copy(root.join("tools/Cargo.lock"), lock).unwrap();
        }
    });

    // The build script's folder, where the SDK's dependencies are already compiled.
    let folder = env!("TOOLWARD_GUESTS_DIR");
    let output = Command::new(env!("CARGO"))
        .args(["build", "--release", "--target", "wasm32-wasip2", "--message-format", "json-render-diagnostics"])
        .current_dir(root.join("tests/guests").join(name))
        .env("CARGO_TARGET_DIR", folder)
        .env("CARGO_BUILD_BUILD_DIR", folder)
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .output()
        .unwrap_or_else(|error| panic!("cannot run cargo in tests/guests/{name}: {error}"));
    assert!(output.status.success(), "{name} did not build:\n{}", String::from_utf8_lossy(&output.stderr));

    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map(Result::unwrap);
    let files = messages.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
    let wasm = files.filter_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from)).last();
    wasm.unwrap_or_else(|| panic!("{name} built no .wasm: make it a cdylib"))
}
