//! Go and C, whose tools are WASI commands.

use std::{fs, path::Path};

use serde_json::json;

use super::{assert_mentions, edit};
use crate::support::{Ran, Workspace};

/// Builds with compiler caches that outlast the test.
pub fn build(workspace: &Workspace, folder: &Path, args: &[&str]) -> Ran {
    let caches = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut build = workspace.typed_in(folder, args);
    Ran::of(build.env("GOCACHE", caches.join("go")).env("ZIG_GLOBAL_CACHE_DIR", caches.join("zig")))
}

/// Makes, builds and calls the sample in an empty folder, then builds it with `change` applied.
fn sample_then(language: &str, change: impl FnOnce(&Path)) -> Workspace {
    let workspace = Workspace::new().config("limits.fuel = 1_000_000_000\ntools.2-words.retries = 1\n");
    let folder = workspace.outside("my tools");
    workspace.run_in(&folder, &["new", "2-words", "--lang", language]).ok();
    build(&workspace, &folder, &["build", "2-words"]).ok();
    workspace.assert_sample_works(&folder, "2-words");
    change(&folder.join("2-words"));
    build(&workspace, &folder, &["--dir", workspace.dir.to_str().unwrap(), "build", "2-words"]).ok();
    workspace
}

fn assert_contained(workspace: &Workspace, crash: &str) {
    let call = |text: &str| workspace.call("2-words", json!({"text": text}));
    assert_eq!(call("spin")["limit"], "fuel");
    for (text, message) in [("crash", crash), ("busy", "try later")] {
        let result = call(text);
        assert_eq!(result["status"], "failed");
        assert_mentions(&result, message);
    }
    assert_eq!(workspace.retried(), [json!({"text": "busy"})]);
    let drawn = [call("random"), call("random")];
    assert!(drawn.iter().all(|result| result["status"] == "ok"), "{drawn:?}");
    assert_ne!(drawn[0]["text"], drawn[1]["text"]);
}

#[test]
#[ignore = "needs Go"]
fn a_go_tool_is_built_called_and_contained() {
    let cases = r#"switch args.Text {
        case "spin": for {}
        case "crash": panic("on purpose")
        case "busy": return "", fmt.Errorf("wrapped: %w", toolward.Retryable(errors.New("try later")))
        case "random": return fmt.Sprint(rand.Int63()), nil
        }
        words :="#;
    let workspace = sample_then("go", |project| {
        edit(&project.join("main.go"), "words :=", cases);
        edit(&project.join("main.go"), "\"fmt\"", "\"fmt\"\n\"math/rand\"");
    });
    assert_contained(&workspace, "panic: on purpose");
}

#[test]
#[ignore = "needs zig"]
fn a_c_tool_is_built_called_and_contained() {
    let cases = r#"if (!strcmp(text, "spin")) for (volatile int i = 0;; i = 1);
        if (!strcmp(text, "crash")) abort();
        if (!strcmp(text, "busy")) return fputs("try later", stderr), TW_RETRYABLE;
        if (!strcmp(text, "random")) return printf("%u%u", arc4random(), arc4random()), TW_OK;
        if (!strcmp(text, "read")) return read_others(arguments);
        for (size_t i"#;
    let reader = r#"#include "toolward/toolward.h"
        int read_others(tw_json arguments) {
            double sum = 0;
            for (tw_json item = tw_first(tw_field(arguments, "numbers")); item; item = tw_next(item)) sum += tw_number(item, 100);
            printf("%g %d %d ", sum, tw_bool(tw_field(arguments, "flag"), false), tw_bool(tw_field(arguments, "absent"), true));
            size_t length;
            const char *inner = tw_string(tw_field(tw_field(arguments, "nested"), "text"), &length);
            tw_print_string(inner, length);
            return TW_OK;
        }"#;
    let workspace = sample_then("c", |project| {
        edit(&project.join("tool.c"), "for (size_t i", cases);
        edit(&project.join("tool.c"), "static int count", "int read_others(tw_json);\nstatic int count");
        edit(&project.join("tool.c"), "\"additionalProperties\": false", "\"additionalProperties\": true");
        fs::create_dir(project.join("src")).unwrap();
        fs::write(project.join("src/reader.c"), reader).unwrap();
    });
    assert_contained(&workspace, "crashed");
    let arguments = json!({"nested": {"list": ["]}", []], "text": "\"\n"}, "numbers": [1, -2.5e1, null], "flag": true, "text": "read"});
    assert_eq!(workspace.call("2-words", arguments)["text"], r#"76 1 1 "\u0022\u000a""#);
}
