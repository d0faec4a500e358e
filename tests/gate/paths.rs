//! A rule on a path holds for every spelling of the file.

use std::os::unix::fs::symlink;

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{RngSeed, TestRunner},
};
use serde_json::json;
use toolward_policy::DecisionKind::{self, Allow, Ask, Deny};
use toolward_runtime::Arguments;

use super::library::Embedded;
use crate::support::Workspace;

const GRANT: &str = "[components.files]\nfiles = [{ path = \"data\", write = true }]\n";

/// `shortcut` is a link to `private`, and `public/key` one to `private/a`.
fn workspace() -> Workspace {
    let workspace = Workspace::new().init();
    for file in ["private/a", "public/a", "x/y/a", "run.sh"] {
        workspace.write(&format!("data/{file}"), "");
    }
    symlink("private", workspace.dir.join("data/shortcut")).unwrap();
    symlink("../private/a", workspace.dir.join("data/public/key")).unwrap();
    symlink("run.sh", workspace.dir.join("data/notes.txt")).unwrap();
    workspace
}

fn rule(when: &str, then: &str) -> String {
    format!("[[rules]]\ntool = \"write_file\"\nwhen = \"{when}\"\nthen = \"{then}\"\n{GRANT}")
}

fn decision(host: &Embedded, path: &str) -> DecisionKind {
    let arguments = Arguments::Json(json!({ "path": path, "content": "" }));
    host.wait(host.gate.explain(&host.caller, "write_file", Some(arguments))).decision.kind()
}

/// A path to one of `ends`, by a random way round.
fn spelling(ends: &'static [&'static str]) -> impl Strategy<Value = String> {
    let start = select(&["", "./", "/data/", "data/", "/data//", "/data/../data/"][..]);
    let detours = vec(select(&["./", "x/../", "x/y/../../", "missing/../", "public/..//"][..]), 0..3);
    (start, detours, select(ends)).prop_map(|(start, detours, end)| format!("{start}{}{end}", detours.concat()))
}

#[test]
fn a_rule_holds_for_every_spelling_of_a_file_whichever_spelling_it_uses() {
    let workspace = workspace();
    let host = Embedded::new(&workspace);
    let folder = spelling(&["private/", "shortcut/"]);
    let inside =
        spelling(&["private/a", "private/new", "private", "shortcut/a", "public/key", "private/a/.", "private/a/z/.."]);
    let outside = spelling(&["public/a", "privateer", "x/y/a"]);
    let config =
        ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..Default::default() };
    let checked = TestRunner::new(config).run(&(folder, inside, outside), |(folder, inside, outside)| {
        let test = format!("args.path.startsWith('{folder}')");
        host.load(&rule(&test, "deny"));
        prop_assert_eq!((decision(&host, &inside), decision(&host, &outside)), (Deny, Allow));
        host.load(&format!("tools.write_file.risk = 'high'\n{}", rule(&test, "allow")));
        prop_assert_eq!(decision(&host, &outside), Ask);
        host.load(&rule(&format!("!{test}"), "deny"));
        prop_assert_eq!(decision(&host, &outside), Deny);
        // `data/…` may also mean a new folder of that name, which is outside.
        if !inside.starts_with("data/") {
            prop_assert_eq!(decision(&host, &inside), Allow);
        }
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn each_kind_of_test_sees_through_the_spelling() {
    let workspace = workspace();
    let host = Embedded::new(&workspace);
    for (when, caught, spared) in [
        ("args.path.endsWith('.sh')", "run.sh/. run.sh/x/.. notes.txt ./new.sh/", "run.sh.txt"),
        ("args.path == 'private/a'", "/data/private/a public/key", "private/b"),
        ("args['path'] in ['/data/run.sh']", "run.sh ./notes.txt", "x/run.sh"),
        ("args.path != 'public/a'", "public/b", "/data/public/a ./public/a"),
        ("args.path.matches('^private/.$')", "/data/shortcut/a", "x/private/a"),
        ("args.path.contains('/private/')", "private/a shortcut/b", "public/a"),
        ("['x/', 'shortcut/'].exists(top, args.path.startsWith(top))", "private/a ./x/y", "public/a"),
        ("args.path.startsWith('/') || args.path.contains('..')", "/data/run.sh x/../run.sh", "run.sh"),
    ] {
        host.load(&rule(when, "ask"));
        caught.split(' ').for_each(|path| assert_eq!(decision(&host, path), Ask, "{when}: {path}"));
        spared.split(' ').for_each(|path| assert_eq!(decision(&host, path), Allow, "{when}: {path}"));
    }
}

#[test]
fn an_allowed_folder_does_not_allow_what_a_link_in_it_leads_to() {
    let config = format!("tools.write_file.risk = 'high'\n{}", rule("args.path.startsWith('public/')", "allow"));
    let workspace = workspace().config(&config);
    for (path, code) in [("public/key", 4), ("public/../private/a", 4), ("/data/public/a", 0)] {
        workspace.call_with(&[], "write_file", json!({ "path": path, "content": "new" })).exits(code);
    }
    assert_eq!(std::fs::read_to_string(workspace.dir.join("data/private/a")).unwrap(), "");
}
