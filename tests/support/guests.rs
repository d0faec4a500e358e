//! Builds the test components in `tests/guests` from source.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex, Once, OnceLock},
};

use serde_json::Value;

/// The `.wasm` of the crate in `tests/guests/NAME`, built once in a test run.
pub fn guest(name: &str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<String, Arc<OnceLock<PathBuf>>>> = Mutex::new(BTreeMap::new());
    let slot = BUILT.lock().unwrap().entry(name.to_owned()).or_default().clone();
    slot.get_or_init(|| build(name)).clone()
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
