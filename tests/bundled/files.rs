use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use serde_json::json;

use super::{assert_says, project::Project, text};
use crate::support::Workspace;

#[test]
fn a_path_may_be_relative_absolute_or_start_with_the_folders_name() {
    let project = Project::with(&[("src/a b.txt", "hello")]);
    let absolute = project.folder.join("src/a b.txt");
    for path in ["src/a b.txt", "./src/../src/a b.txt", "project/src/a b.txt", absolute.to_str().unwrap()] {
        assert_eq!(project.ok("read_file", json!({ "path": path })), "hello");
    }
}

#[test]
fn what_is_not_granted_is_not_permitted_and_what_is_granted_is_named() {
    let project = Project::with(&[(".env", "KEY=1")]);
    let beside = project.workspace.write("../beside.txt", "private");
    symlink("../beside.txt", project.folder.join("link")).unwrap();
    for path in ["../beside.txt", beside.to_str().unwrap(), "link", ".env", "~/notes"] {
        for (tool, arguments) in
            [("read_file", json!({ "path": path })), ("write_file", json!({ "path": path, "content": "x" }))]
        {
            let said = text(project.call(tool, arguments), "failed");
            assert!(said.contains("not permitted") && said.contains(project.folder.to_str().unwrap()), "{said}");
        }
    }
    assert_eq!((project.read("../beside.txt").as_str(), project.read(".env").as_str()), ("private", "KEY=1"));
    assert_says(project.call("read_file", json!({ "path": "missing" })), "invalid", "does not exist");
    assert_says(Workspace::new().init().call("list_files", json!({})), "failed", "not permitted");
}

#[test]
fn configured_folders_are_at_their_own_places_and_keep_their_own_rights() {
    let workspace = Workspace::new().init().config(
        r#"components.files.files = [{ path = "in", at = "/docs" }, { path = "results", at = "/out", write = true }]"#,
    );
    let original = workspace.write("in/a.txt", "one");
    fs::create_dir(workspace.dir.join("results")).unwrap();
    assert_eq!(text(workspace.call("list_files", json!({})), "ok"), "/docs/\na.txt (3 bytes)\n/out/");
    text(workspace.call("write_file", json!({ "path": "out/new/b.txt", "content": "two" })), "ok");
    assert_eq!(fs::read_to_string(workspace.dir.join("results/new/b.txt")).unwrap(), "two");
    assert_says(workspace.call("write_file", json!({ "path": "a.txt", "content": "" })), "failed", "not permitted");
    assert_eq!(fs::read_to_string(original).unwrap(), "one");
}

#[test]
fn among_several_folders_a_relative_path_is_found_where_it_is() {
    let workspace = Workspace::new();
    let [data, more, reports] = ["data", "more", "reports"].map(|name| workspace.outside(name));
    for path in ["../data/a.csv", "../data/twice", "../more/twice"] {
        workspace.write(path, "1,2");
    }
    let [data, more, written] = [&data, &more, &reports].map(|folder| folder.to_str().unwrap());
    let call = |tool, arguments| {
        workspace.call_with(&["--read", data, "--read", more, "--write", written], tool, arguments).json()
    };
    for path in ["a.csv", "./a.csv", "data/a.csv", "./data/a.csv"] {
        assert_eq!(text(call("read_file", json!({ "path": path })), "ok"), "1,2");
    }
    assert_says(call("read_file", json!({ "path": "twice" })), "invalid", "ambiguous");
    text(call("write_file", json!({ "path": "a.csv", "content": "3" })), "ok");
    assert_eq!(fs::read_to_string(reports.join("a.csv")).unwrap(), "3");
}

#[test]
fn a_folder_that_is_granted_through_a_link_is_searched_once() {
    let project = Project::with(&[("a.txt", "needle")]);
    let link = project.workspace.outside("links").join("project");
    symlink(&project.folder, &link).unwrap();
    let call =
        |tool, arguments| project.workspace.call_with(&["--read", link.to_str().unwrap()], tool, arguments).json();
    assert_eq!(text(call("read_file", json!({ "path": "project/a.txt" })), "ok"), "needle");
    assert_eq!(text(call("search_files", json!({ "pattern": "needle" })), "ok"), "a.txt:1: needle");
}

#[test]
fn a_long_file_and_a_long_line_can_be_read_to_the_end() {
    let lines: String = (1..=10_000).map(|number| format!("{number:09}\r\n")).collect();
    let wide = format!("{}end", "é".repeat(24_576));
    let project = Project::with(&[("long", &format!("\u{feff}{lines}")), ("wide", &wide), ("binary", "\0\u{1}")]);
    assert_eq!(project.ok("read_file", json!({ "path": "long", "end_line": 2 })), "000000001\n000000002\n");
    let first = project.ok("read_file", json!({ "path": "long" }));
    assert!(first.ends_with("000004915\n\n[The file goes on. Read on with start_line=4916.]"));
    assert_eq!(project.ok("read_file", json!({ "path": "long", "start_line": 10_000 })), "000010000\n");
    assert_says(project.call("read_file", json!({ "path": "long", "start_line": 10_001 })), "invalid", "10000 lines");
    assert_says(project.call("read_file", json!({ "path": "wide" })), "ok", "start_column=24577");
    assert_eq!(project.ok("read_file", json!({ "path": "wide", "start_column": 24_577 })), "end");
    assert_says(project.call("read_file", json!({ "path": "binary" })), "invalid", "binary");
}

#[test]
fn searches_and_globs_skip_what_git_ignores_and_name_what_they_cannot_read() {
    let project = Project::with(&[
        (".gitignore", "/build/\r\n*.log\r\n!keep.log\r\n"),
        ("build/made.rs", "needle"),
        ("src/build/lib.rs", "hay\r\nNeedle\r\n"),
        ("src/.gitignore", "/made.txt\n"),
        ("src/made.txt", "needle"),
        ("src/drop.log", "needle"),
        ("src/keep.log", "needle"),
        ("z.bin", "\0needle"),
    ]);
    symlink("..", project.folder.join("src/loop")).unwrap();
    let found = project.ok("search_files", json!({ "pattern": "(?i)needle$" }));
    assert!(found.starts_with("src/build/lib.rs:2: Needle\nsrc/keep.log:1: needle\n[Skipped"), "{found}");
    assert!(found.ends_with("[Skipped as binary: z.bin]\n[Skipped as unreadable: src/loop]"), "{found}");
    assert_eq!(project.ok("search_files", json!({ "pattern": "needle", "path": "build" })), "build/made.rs:1: needle");
    assert_eq!(project.ok("list_files", json!({ "glob": "*.rs" })), "src/build/lib.rs (13 bytes)");
    assert_eq!(project.ok("list_files", json!({ "path": "src", "glob": "*.log" })), "src/keep.log (6 bytes)");
    assert_says(project.call("search_files", json!({ "pattern": "f(" })), "invalid", "backslash");
}

#[test]
fn an_edit_keeps_line_endings_the_byte_order_mark_and_permissions() {
    let project = Project::with(&[("run.sh", "\u{feff}one\r\ntwo\r\nthree\r\nmixed\nend")]);
    fs::set_permissions(project.folder.join("run.sh"), PermissionsExt::from_mode(0o700)).unwrap();
    project.ok("edit_file", json!({ "path": "run.sh", "old_text": "two\nthree", "new_text": "2\n3" }));
    project.ok("edit_file", json!({ "path": "run.sh", "old_text": "mixed", "new_text": "a\nb" }));
    assert_eq!(project.read("run.sh"), "\u{feff}one\r\n2\r\n3\r\na\nb\nend");
    project.ok("write_file", json!({ "path": "run.sh", "content": "short" }));
    assert_eq!(project.read("run.sh"), "\u{feff}short");
    assert_eq!(project.folder.join("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn an_edit_needs_exactly_one_match_unless_told_otherwise() {
    let project = Project::with(&[("a", "x aaa x")]);
    for (old, cause) in [("y", "not found"), ("x", "occurs 2 times"), ("aa", "occurs 2 times"), ("", "old_text")] {
        assert_says(
            project.call("edit_file", json!({ "path": "a", "old_text": old, "new_text": "" })),
            "invalid",
            cause,
        );
    }
    project.ok("edit_file", json!({ "path": "a", "old_text": "x", "new_text": "$0", "replace_all": true }));
    assert_eq!(project.read("a"), "$0 aaa $0");
}

#[test]
fn a_change_that_meets_the_disk_limit_loses_nothing() {
    let before = format!("start{}", "-".repeat(200_000));
    let project = Project::with(&[("a", &before)]);
    project.workspace.set_config("limits.disk = \"100KiB\"");
    let edit = project.call("edit_file", json!({ "path": "a", "old_text": "start", "new_text": "go" }));
    let write = project.call("write_file", json!({ "path": "a", "content": "+".repeat(150_000) }));
    assert_eq!((&edit["limit"], &write["limit"]), (&json!("disk"), &json!("disk")));
    assert!(project.read("a") == before);
}

#[test]
fn several_edits_are_made_in_order_or_not_at_all() {
    let project = Project::with(&[("a", "one two two")]);
    let first = json!({ "old_text": "one", "new_text": "1" });
    let failing = json!({ "path": "a", "edits": [first, { "old_text": "one", "new_text": "" }] });
    assert_says(project.call("edit_file", failing), "invalid", "edit 2 of 2");
    assert_says(project.call("edit_file", json!({ "path": "a", "old_text": "one" })), "invalid", "new_text");
    assert_eq!(project.read("a"), "one two two");
    let edits = json!([first, { "old_text": "1 two", "new_text": "1 2" }, { "old_text": " ", "new_text": ",", "replace_all": true }]);
    project.ok("edit_file", json!({ "path": "a", "edits": edits }));
    assert_eq!(project.read("a"), "1,2,two");
}

#[test]
fn a_listing_gives_dates_and_digests_and_can_be_read_to_its_end() {
    let project = Project::with(&[("a.txt", "abc")]);
    let changed = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
    fs::File::open(project.folder.join("a.txt")).unwrap().set_modified(changed).unwrap();
    assert_eq!(
        project.ok("list_files", json!({ "dates": true, "digests": true })),
        format!("a.txt (3 bytes, 2001-09-09T01:46:40Z, sha256:{})", toolward_runtime::Digest::of(b"abc"))
    );
    let name = |number: usize| format!("many/{number:0200}");
    (0..300).for_each(|number| project.write(&name(number), ""));
    let first = project.ok("list_files", json!({ "path": "many" }));
    let shown = first.lines().count() - 1;
    assert!(first.contains(&format!("skip={shown},")), "{first}");
    let rest = project.ok("list_files", json!({ "path": "many", "skip": shown }));
    assert!(rest.starts_with(&name(shown)) && rest.lines().count() == 300 - shown, "{rest}");
}

#[test]
fn a_missing_path_gets_a_suggestion() {
    let project = Project::with(&[("Shots/Shot 9.41\u{202f}AM.txt", ""), ("cafe\u{301}.md", ""), ("README.md", "")]);
    for (typed, meant) in [
        ("shots/Shot 9.41 AM.txt", r#""Shots/Shot 9.41\u202fAM.txt""#),
        ("caf\u{e9}.md", "\"cafe\u{301}.md\""),
        ("REDAME.md", "\"README.md\""),
        ("readme", "\"README.md\""),
    ] {
        assert_says(project.call("read_file", json!({ "path": typed })), "invalid", &format!("Did you mean {meant}?"));
    }
    assert!(!text(project.call("read_file", json!({ "path": "other" })), "invalid").contains("Did you mean"));
}

#[test]
fn a_large_log_is_searched_whole_and_read_from_its_end() {
    let line = format!("{}\n", "é".repeat(50));
    let project = Project::with(&[("big.log", &format!("{}ERROR late\r\nlast", line.repeat(350_000)))]);
    assert_eq!(
        project.ok("search_files", json!({ "pattern": "ERROR", "path": "big.log" })),
        "big.log:350001: ERROR late"
    );
    assert_eq!(project.ok("read_file", json!({ "path": "big.log", "tail": 3 })), format!("{line}ERROR late\nlast"));
    let end = project.ok("read_file", json!({ "path": "big.log", "tail": 100_000 }));
    assert!(end.starts_with(&format!("[Only the end of these lines fits.]\n{line}")) && end.ends_with("last"));
    assert_says(project.call("search_files", json!({ "pattern": "é" })), "ok", "[There are more.");
}

#[test]
fn a_search_that_cannot_finish_returns_what_it_has_found() {
    let project = Project::with(&[("a.txt", "needle"), ("hay", &"some hay\n".repeat(1_000_000))]);
    // Links make 180 GB of it, which no machine searches in time.
    (0..20_000).for_each(|number| symlink("hay", project.folder.join(format!("hay{number}"))).unwrap());
    project.workspace.set_config("limits = { time = \"6s\", fuel = 1_000_000_000_000 }");
    let found = project.ok("search_files", json!({ "pattern": "needle" }));
    assert!(found.starts_with("a.txt:1: needle\n[Incomplete: time ran out."), "{found}");
}

#[test]
fn every_path_argument_is_marked_for_the_gate() {
    let tools = Workspace::new().init().run(&["tools", "--json"]).ok().json();
    let properties =
        tools.as_array().unwrap().iter().flat_map(|tool| tool["input_schema"]["properties"].as_object().unwrap());
    let paths: Vec<_> =
        properties.filter(|(name, _)| ["path", "source", "destination"].contains(&name.as_str())).collect();
    assert_eq!(paths.len(), 11);
    assert!(paths.iter().all(|(_, schema)| schema["format"] == "path"), "{paths:?}");
}
