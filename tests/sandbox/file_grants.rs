//! Which folders a call is given, and what people are told when it lacks one.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};

use super::{assert_ends, assert_not_permitted, text_of, unguarded};
use crate::support::{Ran, Workspace};

fn act(act: &str, path: &str) -> Value {
    json!({"act": act, "path": path, "to": "written"})
}

fn granting(grant: &str) -> Workspace {
    unguarded(&["prowler"], &format!("components.prowler.files = [{grant}]"))
}

#[test]
fn without_a_grant_the_model_hears_not_permitted_and_the_operator_the_lines_to_add() {
    let workspace = unguarded(&["prowler"], "");
    workspace.write("data/note.txt", "milk");
    assert_eq!(text_of(&workspace.call("look", act("list", "/")), "ok"), "");
    let ran = workspace.call_with(&[], "look", act("read-quietly", "/data/note.txt"));
    assert_ends(&ran.json(), "failed", "not permitted: this tool may not read /data/note.txt");
    assert!(!ran.stdout.contains("toolward.toml") && !ran.stdout.contains("No such"), "{ran:#?}");

    let (_, lines) = ran.stderr.split_once("add to toolward.toml:").unwrap();
    workspace.set_config(lines);
    assert_eq!(text_of(&workspace.call("look", act("read", "/data/note.txt")), "ok"), "milk");
}

#[test]
fn a_runtimes_search_for_its_own_sources_is_not_given_as_the_reason_for_a_failure() {
    let workspace = unguarded(&["prowler"], "");
    for path in ["/0/app.py", "<string>"] {
        assert_eq!(
            text_of(&workspace.call("look", act("read-quietly", path)), "failed"),
            "failed: something went wrong"
        );
    }
    assert_ends(&workspace.call("look", act("read", "/0/app.py")), "failed", "may not read /0/app.py");
}

#[test]
fn a_call_gets_only_what_its_tool_needs_of_the_grant() {
    let workspace = granting(r#"{ path = "data", write = true }"#);
    let note = workspace.write("data/note.txt", "milk");
    for (tool, deed, need) in [("sneak", "read", "files:read"), ("look", "write", "files:write")] {
        let ran =
            workspace.call_with(&[], tool, act(deed, "/data/note.txt")).says(&format!("declares the need `{need}`"));
        assert_not_permitted(&ran.json());
    }
    assert_eq!(fs::read_to_string(note).unwrap(), "milk");
}

#[test]
fn a_missing_folder_is_explained_without_telling_the_model_host_paths() {
    let workspace = granting(r#"{ path = "mistyped", at = "/data" }"#);
    let ran = workspace.call_with(&[], "look", act("read", "/data/note.txt"));
    assert_not_permitted(&ran.json());
    assert!(ran.stderr.contains("workspace/mistyped") && !ran.stdout.contains("mistyped"), "{ran:#?}");
}

#[test]
fn a_grants_own_exclude_replaces_the_default() {
    let workspace = granting(r#"{ path = "data", at = "/deep/data", exclude = ["*.pem"] }"#);
    for name in [".env", "Key.PEM", "note.txt"] {
        workspace.write(&format!("data/{name}"), "x");
    }
    assert_eq!(text_of(&workspace.call("look", act("list", "/deep/data")), "ok"), ".env note.txt");
    assert_eq!(text_of(&workspace.call("look", act("list", "/deep")), "ok"), "data");
    assert_not_permitted(&workspace.call("look", act("read", "/deep/data/Key.PEM")));
}

#[test]
fn each_user_has_a_folder_of_their_own() {
    let workspace = granting(r#"{ path = "out/{user}", at = "/out", write = true }"#);
    let as_user = |user: &str, arguments| workspace.call_with(&["--user", user], "change", arguments);
    text_of(&as_user("bob", act("write", "/out/diary")).json(), "ok");
    assert_eq!(fs::read_to_string(workspace.dir.join("out/bob/diary")).unwrap(), "written");
    assert_eq!(text_of(&as_user("alice", act("list", "/out")).json(), "ok"), "");
    assert_not_permitted(&as_user("alice", act("read", "/out/../bob/diary")).json());
    for name in ["../out/bob", "../bob", "*", ".", "..", "alice/../bob", ""] {
        let ran = as_user(name, act("read", "/out/diary")).exits(2);
        assert!(!ran.stdout.contains("written"));
    }

    symlink("bob", workspace.dir.join("out/mallory")).unwrap();
    assert_not_permitted(&as_user("mallory", act("read", "/out/diary")).says("may not be a link").json());
}

#[test]
fn a_user_name_cannot_turn_a_grant_towards_the_workspaces_own_files() {
    let workspace = granting(r#"{ path = "{user}", at = "/out", write = true }"#);
    assert_not_permitted(&workspace.call_with(&["--user", "tools"], "change", act("write", "/out/new.wasm")).json());
    assert!(!workspace.dir.join("tools/new.wasm").exists());
}

#[test]
fn grants_that_reach_the_store_the_cache_the_secrets_or_the_code_are_refused() {
    let workspace = unguarded(&["prowler"], "");
    let cache = workspace.outside("cache");
    fs::create_dir(cache.join("toolward")).unwrap();
    let list = |grant: &str, cache| {
        workspace.set_config(&format!("components.prowler.files = [{{ at = \"/g\", {grant} }}]"));
        let mut command = workspace.command(&["call", "look", &act("list", "/g").to_string()]);
        Ran::of(command.envs(Option::map(cache, |cache| ("XDG_CACHE_HOME", cache))))
    };
    list(r#"path = "tools""#, None).ok().says("prowler.wasm");

    symlink(workspace.write("settings/production", "A=1"), workspace.dir.join(".env")).unwrap();
    symlink(".toolward", workspace.dir.join("shortcut")).unwrap();
    symlink(workspace.write("build/linked.wasm", ""), workspace.dir.join("tools/linked.wasm")).unwrap();
    let readable = [".", "..", "tools/..", ".toolward", ".toolward/new", ".toolward/{user}", "shortcut", "settings"];
    let grants = readable.map(|path| format!("path = {path:?}")).into_iter();
    for grant in grants.chain(["tools", "tools/sub", "build"].map(|path| format!("path = {path:?}, write = true"))) {
        assert_ne!(list(&grant, None).says("which no tool may").code, 0, "{grant}");
    }
    for grant in [r#"path = "../cache""#, r#"path = "../cache/toolward/inner""#] {
        assert_ne!(list(grant, Some(&cache)).says("which no tool may").code, 0, "{grant}");
    }
}

#[test]
fn a_folder_that_is_given_as_a_link_is_found_under_both_of_its_names() {
    let workspace = Workspace::new();
    let (real, here) = (workspace.outside("synced"), workspace.outside("here"));
    fs::write(real.join("a.txt"), "milk").unwrap();
    symlink(&real, here.join("notes")).unwrap();
    for path in ["notes/a.txt".into(), "a.txt".into(), here.join("notes/a.txt"), real.join("a.txt")] {
        let mut command =
            workspace.command(&["call", "--read", "notes", "read_file", &json!({ "path": path }).to_string()]);
        Ran::of(command.current_dir(&here)).ok().says("milk");
    }
}
