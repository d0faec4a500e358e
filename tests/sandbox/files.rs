//! What a tool can do inside a granted folder.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{assert_ends, assert_limit, assert_not_permitted, text_of, unguarded};
use crate::support::Workspace;

/// `/data` is granted, and `private/` lies beside it.
fn granted(write: bool, more: &str) -> Workspace {
    let grant = format!("components.prowler.files = [{{ path = \"data\", write = {write} }}]");
    let workspace = unguarded(&["prowler"], &format!("{grant}\ntools.change.rate = \"unlimited\"\n{more}"));
    workspace.write("data/note.txt", "milk");
    workspace.write("data/sub/deep.txt", "eggs");
    workspace.write("private/key", "TOP SECRET");
    workspace
}

fn change(workspace: &Workspace, act: &str, path: &str, to: &str) -> Value {
    workspace.call("change", json!({"act": act, "path": path, "to": to}))
}

/// Everything under the two folders: each file's content and time, and each link's target.
fn snapshot(workspace: &Workspace) -> BTreeMap<PathBuf, String> {
    fn visit(path: &Path, found: &mut BTreeMap<PathBuf, String>) {
        let meta = path.symlink_metadata().unwrap();
        let content = meta.is_file().then(|| (fs::read(path).unwrap(), meta.modified().unwrap()));
        found.insert(path.into(), format!("{content:?} {:?}", path.read_link().ok()));
        if meta.is_dir() {
            path.read_dir().unwrap().for_each(|entry| visit(&entry.unwrap().path(), found));
        }
    }
    let mut found = BTreeMap::new();
    ["data", "private"].iter().for_each(|name| visit(&workspace.dir.join(name), &mut found));
    found
}

/// Each attempt is an act, a path and perhaps a second path.
#[track_caller]
fn assert_all_refused(workspace: &Workspace, attempts: &[&str]) {
    let before = snapshot(workspace);
    for attempt in attempts {
        let words = Vec::from_iter(attempt.split(' ').chain(["x"]));
        let result = change(workspace, words[0], words[1], words[2]);
        assert!(result["status"] == "failed" && result.to_string().contains("not permitted"), "{attempt}: {result}");
        assert!(!result.to_string().contains("TOP SECRET"), "{attempt}: {result}");
        assert_eq!(snapshot(workspace), before, "{attempt}");
    }
}

#[test]
fn ordinary_work_in_a_granted_folder_succeeds() {
    let workspace = granted(true, "");
    symlink("../note.txt", workspace.dir.join("data/sub/up")).unwrap();
    symlink("sub", workspace.dir.join("data/alias")).unwrap();
    for (act, path, to, expected) in [
        ("read", "/data/alias/../alias/./up", "", "milk"),
        ("mkdir", "/data/a/b c/", "", "done"),
        ("write", "/data/a/b c/ü.txt", "one", "done"),
        ("append", "/data/a/b c/ü.txt", " two", "done"),
        ("rename", "/data/a/b c", "/data/moved", "done"),
        ("size", "/data/moved/ü.txt", "", "7"),
        ("remove-all", "/data/a", "", "done"),
        ("remove", "/data/alias", "", "done"),
        ("reopen", "/data/note.txt", "", "done"),
        ("list", "/data", "", "moved note.txt sub"),
        ("list", "/", "", "data"),
    ] {
        assert_eq!(text_of(&change(&workspace, act, path, to), "ok"), expected, "{act} {path}");
    }
    assert_eq!(fs::read_to_string(workspace.dir.join("data/moved/ü.txt")).unwrap(), "one two");
    let missing = change(&workspace, "read", "/data/missing", "");
    assert_ends(&missing, "failed", "No such file");
    assert!(!missing.to_string().contains("permitted"));
}

#[test]
fn dots_absolute_paths_and_links_do_not_lead_out() {
    let workspace = granted(true, "");
    let (data, private) = (workspace.dir.join("data"), workspace.dir.join("private"));
    symlink("../private/key", data.join("relative")).unwrap();
    symlink("../private", data.join("folder")).unwrap();
    symlink("../private/new", data.join("dangling")).unwrap();
    symlink(private.join("key"), data.join("absolute")).unwrap();
    assert_all_refused(
        &workspace,
        &[
            "read /data/../private/key",
            "read /data/sub/../../private/key",
            "read-raw ../private/key",
            "read-raw /note.txt",
            "read /data/relative",
            "read /data/absolute",
            "readlink /data/absolute",
            "size /data/relative",
            "list /data/folder",
            "list /data/..",
            "write /data/relative",
            "write /data/dangling",
            "write /data/folder/new",
            "mkdir /data/folder/new",
            "remove /data/folder/key",
            "rename /data/folder/key /data/mine",
            "rename /data/note.txt /data/../note.txt",
        ],
    );
    assert_not_permitted(&change(&workspace, "read", private.join("key").to_str().unwrap(), ""));
    symlink("loop", data.join("loop")).unwrap();
    assert_ends(&change(&workspace, "read", "/data/loop", ""), "failed", "loop");
}

#[test]
fn a_read_grant_cannot_write() {
    let workspace = granted(false, "");
    let on_note = ["write", "append", "touch", "truncate", "remove"].map(|act| format!("{act} /data/note.txt"));
    assert_all_refused(&workspace, &on_note.each_ref().map(String::as_str));
    assert_all_refused(&workspace, &["write /data/new", "mkdir /data/new", "rename /data/note.txt /data/new"]);
    assert_eq!(text_of(&change(&workspace, "read", "/data/note.txt", ""), "ok"), "milk");
}

#[test]
fn links_are_neither_made_nor_moved() {
    let workspace = granted(true, "");
    fs::create_dir(workspace.dir.join("data/sub/inner")).unwrap();
    // It leads to the note now, and would lead out of the folder from one level up.
    symlink("../../note.txt", workspace.dir.join("data/sub/inner/link")).unwrap();
    assert_all_refused(
        &workspace,
        &[
            "symlink ../private/key out",
            "symlink note.txt harmless",
            "link /data/note.txt /data/twin",
            "rename /data/sub/inner/link /data/link",
            "rename /data/sub/inner /data/inner",
        ],
    );
}

#[test]
fn excluded_names_are_out_of_reach_at_any_depth_by_any_route() {
    let workspace = granted(true, "");
    for name in [".env", ".env.local", ".git/config", "sub/.env", "sub/.toolward/store"] {
        workspace.write(&format!("data/{name}"), "TOP SECRET");
    }
    symlink(".env", workspace.dir.join("data/settings")).unwrap();
    symlink(".git", workspace.dir.join("data/history")).unwrap();
    assert_all_refused(
        &workspace,
        &[
            "read /data/.env",
            "read /data/.ENV",
            "read /data/.env.local",
            "read /data/sub/.env",
            "read /data/sub/../.git/config",
            "read /data/sub/.toolward/store",
            "read /data/settings",
            "read /data/history/config",
            "size /data/.env",
            "list /data/.git",
            "list /data/history/",
            "write /data/settings",
            "write /data/.Git/config",
            "write /data/sub/.env.production",
            "mkdir /data/sub/.git",
            "remove /data/.env",
            "link /data/.env /data/twin",
            "rename /data/.env /data/plain",
            "rename /data/.git /data/plain",
            "rename /data/note.txt /data/.env",
            "rename /data/sub /data/elsewhere",
        ],
    );
    assert_eq!(text_of(&change(&workspace, "list", "/data", ""), "ok"), "history note.txt settings sub");
}

#[test]
fn a_pipe_is_refused_rather_than_waited_on() {
    let workspace = granted(true, "");
    assert!(std::process::Command::new("mkfifo").arg(workspace.dir.join("data/pipe")).status().unwrap().success());
    assert_all_refused(&workspace, &["read /data/pipe", "write /data/pipe"]);
}

#[test]
fn no_way_of_writing_gets_past_the_disk_limit() {
    let workspace = granted(true, "limits.disk = \"1MiB\"");
    for act in ["fill", "fill-by-appending", "stretch", "write-far", "write-far-raw"] {
        let path = if act.ends_with("raw") { act.to_owned() } else { format!("/data/{act}") };
        assert_limit(&change(&workspace, act, &path, ""), "disk");
        assert!(!workspace.dir.join("data").join(act).exists(), "{act}");
    }
    assert_ends(&change(&workspace, "write", "/data/exact", &"x".repeat(1 << 20)), "ok", "done");
}

#[test]
fn a_million_empty_files_or_folders_exceed_the_disk_limit() {
    for act in ["litter", "litter-folders"] {
        let workspace = granted(true, "limits.disk = \"1MiB\"");
        assert_limit(&change(&workspace, act, "/data/sub", ""), "disk");
        assert!(workspace.dir.join("data/sub").read_dir().unwrap().count() == 1);
    }
}

#[test]
fn a_million_open_files_are_refused() {
    assert_ends(&change(&granted(false, ""), "hold", "/data/note.txt", ""), "failed", "more than 256 files open");
}

#[test]
fn the_usual_credential_files_are_hidden_and_an_example_is_not() {
    let workspace = granted(true, "");
    let secrets =
        [".ssh/id_ed25519", ".aws/credentials", ".npmrc", ".netrc", ".envrc", "sub/tls.pem", ".docker/config.json"];
    for name in secrets {
        workspace.write(&format!("data/{name}"), "TOP SECRET");
    }
    workspace.write("data/.env.example", "KEY=");
    assert_all_refused(&workspace, &secrets.map(|name| format!("read /data/{name}")).each_ref().map(String::as_str));
    assert_eq!(text_of(&change(&workspace, "list", "/data", ""), "ok"), ".docker .env.example note.txt sub");
}

#[test]
fn an_excluded_path_is_out_of_reach_by_any_route() {
    let grant = r#"components.prowler.files = [{ path = "data", write = true, exclude = ["sub/deep.txt", "a/b"] }]"#;
    let workspace = granted(true, "").config(&format!("autonomy = \"autonomous\"\n{grant}"));
    workspace.write("data/other/b", "x");
    symlink("sub", workspace.dir.join("data/alias")).unwrap();
    assert_all_refused(
        &workspace,
        &[
            "read /data/sub/deep.txt",
            "read /data/alias/DEEP.txt",
            "read /data/other/../sub/./deep.txt",
            "rename /data/sub /data/elsewhere",
            "rename /data/other /data/a",
        ],
    );
    assert_eq!(text_of(&change(&workspace, "list", "/data/sub", ""), "ok"), "");
    assert_ends(&change(&workspace, "remove-all", "/data/sub", ""), "failed", "not empty");
    assert_ends(&change(&workspace, "write", "/data/deep.txt", "x"), "ok", "done");
}

#[test]
fn no_tool_writes_any_workspaces_configuration_or_tools() {
    let workspace = granted(true, "");
    for name in ["other/toolward.toml", "other/tools/a.wasm", "build/b.wasm"] {
        workspace.write(&format!("data/{name}"), "x");
    }
    symlink("other/toolward.toml", workspace.dir.join("data/settings")).unwrap();
    symlink("../build", workspace.dir.join("data/sub/tools")).unwrap();
    assert_all_refused(
        &workspace,
        &[
            "write /data/toolward.toml",
            "write /data/Toolward.TOML.",
            "append /data/settings",
            "touch /data/other/toolward.toml",
            "remove /data/other/toolward.toml",
            "write /data/other/tools/New.WASM",
            "write /data/sub/tools/c.wasm",
            "rename /data/note.txt /data/other/tools/note.wasm",
            "rename /data/build /data/Tools",
            "rename /data/other /data/elsewhere",
        ],
    );
    assert_eq!(text_of(&change(&workspace, "read", "/data/other/toolward.toml", ""), "ok"), "x");
    assert_ends(&change(&workspace, "write", "/data/other/tools/notes.md", "x"), "ok", "done");
}

#[test]
fn no_tool_writes_an_apis_document() {
    let workspace = granted(true, "apis.shop = { spec = \"data/api.json\", url = \"https://shop.example\" }");
    let paths = json!({"/things": {"get": {"operationId": "things"}}});
    let document = json!({"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": paths});
    workspace.write("data/api.json", document.to_string());
    assert_all_refused(&workspace, &["append /data/api.json", "rename /data/note.txt /data/api.json"]);
}
