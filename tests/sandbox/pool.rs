//! Many calls in one long-lived process.

use std::fs;

use serde_json::json;

use super::{modules, unguarded};
use crate::{
    mcp::serving::{Piped, text, tool_call},
    support::Ran,
};

#[test]
fn calls_beyond_the_pool_wait_their_turn() {
    let workspace = unguarded(&["greedy"], "limits.time = \"5m\"");
    let mut host = Piped::start(&workspace);
    for _ in 0..300 {
        host.begin("tools/call", tool_call("sleep", json!({"ms": 300})));
    }
    for _ in 0..300 {
        assert_eq!(text(&host.next()["result"]), "awake");
    }
}

#[test]
fn a_flood_of_progress_is_thinned_and_shortened() {
    let workspace = unguarded(&["greedy"], "");
    let mut host = Piped::start(&workspace);
    host.get_running("babble", json!({}));
    let reports = Vec::from_iter(std::iter::repeat_with(|| host.next()).take_while(|message| message["id"].is_null()));
    // The time limit ends the call before 20 a second could come to this many.
    assert!(reports.len() < 700, "{}", reports.len());
    assert!(reports.iter().all(|report| report.to_string().len() < 1000));
}

#[test]
fn code_deleted_from_the_cache_before_its_first_call_is_compiled_again() {
    let workspace = unguarded(&[], "");
    let prints_name = "(call $print (i32.const 1) (i32.const 1003) (i32.const 4))";
    workspace.write("tools/word.wasm", modules::command("word", "", prints_name));
    let cache = workspace.outside("cache");
    let mut host =
        Piped::spawn(workspace.command(&["serve"]).env("XDG_CACHE_HOME", &cache)).greet("2025-06-18", json!({}));
    assert!(host.tool_names().contains(&"word".to_owned()));
    fs::remove_dir_all(cache).unwrap();
    assert_eq!(text(&host.call("word", json!({}))), "name");
}

#[test]
fn rebuilding_a_tool_does_not_grow_the_cache() {
    let workspace = unguarded(&[], "");
    let cache = workspace.outside("cache");
    let mut counts = Vec::new();
    for build in 0..6 {
        workspace.write("tools/word.wasm", modules::command("word", &format!("(global i32 (i32.const {build}))"), ""));
        Ran::of(workspace.command(&["call", "word"]).env("XDG_CACHE_HOME", &cache)).ok();
        let folders = fs::read_dir(cache.join("toolward")).unwrap().map(|folder| folder.unwrap().path());
        let files = folders.filter_map(|folder| fs::read_dir(folder).ok()).flatten().map(|file| file.unwrap().path());
        counts.push(files.filter(|file| file.extension().is_some_and(|kind| kind == "code")).count());
    }
    assert_eq!(counts, [1, 2, 2, 2, 2, 2]);
}
