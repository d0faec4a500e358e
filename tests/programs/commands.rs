//! `[commands]`.

use std::fs;

use serde_json::json;

use super::{AUTONOMOUS, assert_says, is_running, risks, unique_seconds};
use crate::support::{Workspace, eventually};

fn commanding(keys: &str) -> Workspace {
    Workspace::new().config(&format!("{AUTONOMOUS}[commands.run]\ndescription = \"Runs.\"\n{keys}"))
}

#[test]
fn a_value_is_one_word_and_never_an_option() {
    let keys = r#"command = ["printf", "[%s]", "{text}"]
        arguments = { text = { type = "string" } }
        sandbox = false"#;
    let workspace = commanding(keys);
    assert_eq!(workspace.call("run", json!({ "text": "a b; $(c) {text}" }))["text"], "[a b; $(c) {text}]");
    assert_says(&workspace.call("run", json!({ "text": "--version" })), "invalid", "may not start with `-`");
    assert_says(&workspace.call("run", json!({})), "invalid", "`text` is required");
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_starts_in_its_folder_and_what_it_writes_to_scratch_is_thrown_away() {
    let workspace = commanding(
        r#"command = ["sh", "-c", "echo more >> a.txt; cat a.txt; rm b.txt; cat .env; exit 3"]
        files = [{ path = "../app", scratch = true }]"#,
    );
    let files = ["a.txt", "b.txt", ".env"].map(|name| workspace.write(&format!("../app/{name}"), "first\n"));
    assert_eq!(risks(&workspace, &["run"]), ["safe"]);
    for _ in 0..2 {
        assert_says(
            &workspace.call("run", json!({})),
            "failed",
            "3\nfirst\nmore\nstderr:\ncat: .env: Permission denied",
        );
    }
    files.iter().for_each(|file| assert_eq!(fs::read_to_string(file).unwrap(), "first\n"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_file_that_a_value_names_is_not_shown() {
    let workspace =
        commanding("command = [\"cat\", \"{file}\", \"fixed.txt\"]\narguments = { file = { type = \"string\" } }");
    workspace.write("fixed.txt", "shown");
    let other = workspace.write("other.txt", "precious");
    let result = workspace.call("run", json!({ "file": other }));
    assert_says(&result, "failed", "shown");
    assert!(!result.to_string().contains("precious"), "{result}");
}

#[test]
#[ignore = "needs bubblewrap and curl"]
fn the_whole_tree_ends_at_the_time_limit() {
    let seconds = unique_seconds();
    let workspace = commanding(&format!(
        r#"command = ["sh", "-c", "setsid sleep {seconds} & touch started; curl -s http://a.test; sleep {seconds}"]
        files = [{{ path = "out", write = true }}]
        [tools.run]
        limits = {{ time = "3s" }}"#
    ));
    let mut client = crate::mcp::serving::Piped::start(&workspace);
    assert_eq!(client.call("run", json!({}))["_meta"]["toolward/limit"], "time");
    assert!(workspace.dir.join("out/started").exists());
    assert_eq!(workspace.audit(&["--last", "1"])[0]["requests"][0]["url"], "http://a.test/");
    eventually("they have ended", || (!is_running(&seconds)).then_some(()));
}

#[test]
fn long_output_keeps_its_start_and_its_end() {
    let result = commanding("command = [\"seq\", \"500000\"]\nsandbox = false").call("run", json!({}));
    let text = result["text"].as_str().unwrap();
    assert!(text.starts_with("1\n2\n") && text.contains("bytes were cut here") && text.ends_with("\n500000\n"));
    assert!(text.len() <= 64 << 10);
}

#[test]
#[ignore = "needs bubblewrap and git"]
fn git_reads_its_history() {
    let workspace = commanding(
        r#"command = ["git", "log", "--format=%s", "-{count}"]
        arguments = { count = { type = "integer", default = 5 } }
        files = [{ path = "../app" }]"#,
    );
    let script =
        "git init -q; for n in 1 2; do git -c user.name=a -c user.email=a@a.test commit -qm $n --allow-empty; done";
    let made = std::process::Command::new("sh").args(["-c", script]).current_dir(workspace.outside("app")).status();
    assert!(made.unwrap().success());
    assert_eq!(workspace.call("run", json!({}))["text"], "2\n1\n");
    assert_eq!(workspace.call("run", json!({ "count": 1 }))["text"], "2\n");
}
