//! State, as a tool sees it.

use serde_json::{Value, json};

use super::{assert_ends, assert_not_permitted, text_of, unguarded};
use crate::support::{Ran, Workspace};

fn hoarder(scope: &str) -> Workspace {
    unguarded(
        &["hoarder"],
        &format!("components.hoarder.state = \"{scope}\"\nlimits = {{ state = \"1MiB\", time = \"5m\" }}"),
    )
}

fn stash(keys: &[&str]) -> Value {
    json!({"keys": keys, "bytes": 10})
}

fn keys(workspace: &Workspace, user: &str) -> String {
    text_of(&workspace.call_with(&["--user", user], "peek", json!({})).json(), "ok").to_owned()
}

#[test]
fn state_outlives_the_call_and_belongs_to_one_user_unless_it_is_shared() {
    for (scope, seen_by_bob) in [("per-user", ""), ("shared", "a b")] {
        let workspace = hoarder(scope);
        assert_ends(&workspace.call_with(&["--user", "alice"], "stash", stash(&["b", "a"])).json(), "ok", "a b");
        assert_eq!((keys(&workspace, "alice"), keys(&workspace, "bob")), ("a b".into(), seen_by_bob.into()));
    }
}

#[test]
fn a_trap_a_failure_or_a_full_bucket_half_way_leaves_no_write() {
    let workspace = hoarder("shared");
    text_of(&workspace.call("stash", stash(&["kept"])), "ok");
    for ending in ["trap", "fail"] {
        assert_ends(
            &workspace.call("stash", json!({"keys": ["a", "b"], "bytes": 1, "ending": ending})),
            "failed",
            "half way",
        );
    }
    text_of(&workspace.call("stash", json!({"keys": ["a", "b", "c"], "bytes": 400_000})), "failed");
    assert_eq!(keys(&workspace, "alice"), "kept");
}

#[test]
fn state_needs_a_grant_and_writing_needs_the_need() {
    let ran = unguarded(&["hoarder"], "").call_with(&[], "stash", stash(&["a"])).says("state = \"per-user\"");
    assert_not_permitted(&ran.json());
    let workspace = hoarder("shared");
    text_of(&workspace.call("stash", stash(&["kept"])), "ok");
    assert_not_permitted(&workspace.call("peek", json!({"delete": "kept"})));
    assert_eq!(keys(&workspace, "alice"), "kept");
}

#[test]
fn concurrent_processes_lose_no_update() {
    let workspace = hoarder("shared");
    let racing = [(); 6].map(|()| workspace.command(&["call", "count"]).spawn().unwrap());
    let mut counts = racing.map(|child| Ran::wait(child).ok().stdout.trim().parse::<u32>().unwrap());
    counts.sort();
    assert_eq!(counts, [1, 2, 3, 4, 5, 6]);
}
