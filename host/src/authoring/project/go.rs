//! Go projects.

use std::{
    collections::BTreeMap,
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{
    embedded::{File, files},
    step,
    toolchain::{answer, command},
};

pub const TEMPLATE: &[File] = &files!["tools/templates/go/" => "": ["main.go", "main_test.go", "go.mod"]];

pub const SDK: &[File] =
    &files!["tools/go/toolward/" => "": ["fake.go", "host_wasip1.go", "http_wasip1.go", "state.go", "toolward.go"]];

pub const IGNORED: &str = "/tools/\n";

/// Files of the standard library that a build replaces or adds, by their paths in it.
const OVERLAYS: [File; 2] =
    files!["tools/go/overlay/" => "src/": ["net/http/roundtrip.go.txt", "net/lookup_tool.go.txt"]];

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
struct GoFolders {
    goroot: PathBuf,
    gomodcache: PathBuf,
}

pub fn compile(project: &Path, output: &Path) -> Result<()> {
    let missing =
        "a Go tool is built with go, which is not on PATH\n  Install Go 1.21 or later from https://go.dev/dl.";
    answer(&mut command("go", &["version"])).context(missing)?;
    // This fetches the toolchain that go.mod asks for, if need be, or says what is wrong with that file.
    step::run("starting go", &mut go("go", project, &["version"]))?;
    let said = answer(&mut go("go", project, &["env", "-json", "GOROOT", "GOMODCACHE"])).unwrap_or_default();
    let GoFolders { goroot: mut root, gomodcache } = serde_json::from_str(&said).context("`go env` failed")?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;

    let mut build = go("go", project, &["build"]);
    // Go refuses to overlay its cache of modules, which is where it keeps a toolchain that it fetched itself.
    if root.starts_with(gomodcache) {
        let link = scratch.path().join("goroot");
        symlink(&root, &link).context("cannot link to Go's folder")?;
        root = link;
        build = go(root.join("bin/go"), project, &["build"]);
        build.env("GOROOT", &root).env("GOTOOLCHAIN", "local");
    }

    let [round_trip, lookup] = OVERLAYS;
    let uses_http = uses_http(project);
    // The hook is not part of Go's promise of compatibility, and only words an error.
    let has_hook = fs::read_to_string(root.join("src/net/hook.go")).is_ok_and(|text| text.contains("testHookLookupIP"));
    let wanted = [uses_http.then_some(round_trip), has_hook.then_some(lookup)].into_iter().flatten();
    let overlay = write_overlay(wanted, &root, scratch.path()).context("cannot write to a temporary folder")?;
    // The sandbox has no files of time zones, so the program carries its own.
    build.arg(if uses_http { "-tags=timetzdata,toolward_http" } else { "-tags=timetzdata" });
    build.arg("-overlay").arg(overlay).args(["-trimpath", "-buildvcs=false", "-ldflags=-s", "-o"]).arg(output);
    step::run("compiling with go", &mut build).map(drop)
}

fn go(program: impl AsRef<Path>, project: &Path, arguments: &[&str]) -> Command {
    let mut go = command(program.as_ref(), arguments);
    go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0"), ("GOWORK", "off")]).current_dir(project);
    go
}

/// Whether the program has both `net/http` and the SDK. If it cannot be listed, the build will say why.
fn uses_http(project: &Path) -> bool {
    let format = "{{.ImportPath}} {{join .IgnoredGoFiles \" \"}}";
    let listed = answer(&mut go("go", project, &["list", "-deps", "-f", format])).unwrap_or_default();
    ["net/http", "http_wasip1.go"].iter().all(|wanted| listed.split_whitespace().any(|word| word == *wanted))
}

/// Returns the file that `go build -overlay` takes.
fn write_overlay(files: impl Iterator<Item = File>, root: &Path, scratch: &Path) -> io::Result<PathBuf> {
    let mut replaced = BTreeMap::new();
    for (index, (path, text)) in files.enumerate() {
        let replacement = scratch.join(format!("{index}.go"));
        fs::write(&replacement, text)?;
        replaced.insert(root.join(path).with_extension(""), replacement);
    }
    let overlay = scratch.join("overlay.json");
    fs::write(&overlay, serde_json::to_vec(&BTreeMap::from([("Replace", replaced)]))?)?;
    Ok(overlay)
}
