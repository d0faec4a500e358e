//! Schemas, HTTP clients, HTML parsers and Node's own modules.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{BuiltProject, assert_fails_with, assert_node_tests_pass, listed};
use crate::support::mirror::Mirror;

pub static LIBRARIES: LazyLock<BuiltProject> = LazyLock::new(|| BuiltProject::new("libraries"));

#[test]
#[ignore = "needs Node.js with npm"]
fn a_zod_schema_is_published_as_json_schema_and_checks_what_that_cannot_say() {
    let workspace = LIBRARIES.workspace("");
    let book = listed(&workspace, "book");
    assert_eq!(book["input_schema"]["properties"]["city"], json!({"type": "string", "description": "Where."}));
    assert_eq!(book["input_schema"]["required"], json!(["city"]));
    assert_eq!(book["output_schema"]["required"], json!(["city", "nights"]));

    assert_eq!(workspace.call("book", json!({"city": "oslo"}))["structured"], json!({"city": "OSLO", "nights": 2}));
    assert_eq!(workspace.call("book", json!({"city": 5}))["status"], "invalid");
    let refined = workspace.call("book", json!({"city": "oslo", "code": "a"}));
    assert_eq!([&refined["status"], &refined["text"]], ["invalid", "invalid: code: must have an even length"]);
    assert_fails_with(&workspace.call("book", json!({"city": "oslo", "nights": 13})), "nights: is unlucky");
}

#[test]
#[ignore = "needs Node.js with npm"]
fn other_standard_schemas_check_arguments_and_fill_in_defaults() {
    let workspace = LIBRARIES.workspace("");
    for tool in ["with_valibot", "with_arktype"] {
        assert_eq!(workspace.call(tool, json!({}))["structured"], 7);
        assert_eq!(workspace.call(tool, json!({"n": "seven"}))["status"], "invalid");
    }
}

#[test]
#[ignore = "needs Node.js with npm"]
fn fetch_and_axios_pass_the_gateway_over_http_and_https() {
    let mirror = Mirror::start();
    let workspace = LIBRARIES.workspace(&mirror.grants("libraries"));
    for (client, server) in
        ["fetch", "axios"].into_iter().flat_map(|client| mirror.addresses.iter().map(move |server| (client, server)))
    {
        let send = |path: &str, form: Option<&str>| {
            let mut arguments = json!({"client": client, "url": format!("{server}{path}")});
            if let Some(form) = form {
                arguments["form"] = json!(form);
            }
            mirror.call(&workspace, "request", arguments)
        };
        assert_eq!(send("/api/moved", None)["structured"], json!(["GET", "/api/here", null, true, ""]));
        assert_eq!(send("/api/x", Some("é"))["structured"], json!(["POST", "/api/x", null, true, "form=%C3%A9"]));
        assert_fails_with(&send("/api/bad?key=k", None), &format!("GET {server}/api/bad answered 422: no such city"));
        for (method, form) in [("GET", None), ("POST", Some("x"))] {
            let refused = send("/private", form);
            assert_fails_with(&refused, &format!("not permitted: this tool may not {method} {server}/private"));
            assert!(!refused["text"].as_str().unwrap().contains("crashed"), "{refused}");
        }
    }
}

#[test]
#[ignore = "needs Node.js with npm"]
fn cheerio_and_linkedom_read_a_page() {
    let mirror = Mirror::start();
    let workspace = LIBRARIES.workspace(&mirror.grants("libraries"));
    for server in &mirror.addresses {
        let scraped = mirror.call(&workspace, "scrape", json!({"url": format!("{server}/api/page")}));
        let items = ["Tea & café", "Milk"];
        assert_eq!(scraped["structured"], json!({"cheerio": items, "linkedom": items}), "{scraped}");
    }
}

#[test]
#[ignore = "needs Node.js with npm"]
fn nodes_modules_reach_the_granted_folders_and_variables() {
    let grants = "[components.libraries]\nfiles = [{ path = \"data\", write = true }]\nenv = { GREETING = \"héj\" }";
    let workspace = LIBRARIES.workspace(grants);
    workspace.write("data/y.txt", "old");
    let expected = json!({
        "listed": ["b", "b/c", "y.txt"],
        "text": "éhi",
        "size": 4,
        "absent": "ENOENT",
        "removed": true,
        "hash": "ungWv48B",
        "env": {"GREETING": "héj"},
        "heard": "hi",
    });
    let result = workspace.call("node", json!({}));
    assert_eq!(result["structured"], expected, "{result}");
}

#[test]
#[ignore = "needs Node.js with npm"]
fn tmp_needs_no_grant_and_starts_empty() {
    let workspace = LIBRARIES.workspace("");
    for _ in 0..2 {
        let result = workspace.call("scratch", json!({}));
        assert_eq!(result["structured"], json!([[], "kept"]), "{result}");
    }
}

#[test]
#[ignore = "needs Node.js with npm"]
fn a_result_in_mcps_shape_is_read_as_one() {
    let workspace = LIBRARIES.workspace("");
    let returning = |result: Value| workspace.call("returns", json!({"result": result}));
    let content = json!([{"type": "text", "text": "no such order"}]);
    assert_fails_with(&returning(json!({"isError": true, "content": content})), "no such order");
    assert_fails_with(&returning(json!({"isError": true, "why": "late"})), "late");
    let fine = returning(json!({"content": content, "structuredContent": {"n": 1}}));
    assert_eq!([&fine["text"], &fine["structured"]], [&json!("no such order"), &json!({"n": 1})]);
    let data = json!({"id": 7, "content": content});
    assert_eq!(returning(data.clone())["structured"], data);
    assert_eq!(returning(Value::Null)["structured"], json!({"map": {"a": [1]}}));
}

#[test]
#[ignore = "needs Node.js with npm"]
fn a_crash_names_the_authors_file_and_line() {
    let workspace = LIBRARIES.workspace("");
    workspace.call_with(&[], "crash", json!({})).exits(1).says("SyntaxError: JSON.parse").says("at lib/crash.ts:5");
    let late = workspace.call_with(&[], "crash", json!({"late": true})).exits(1).says("at lib/crash.ts:11");
    assert_eq!(late.json()["text"], "failed: RangeError: too late");
}

#[test]
#[ignore = "needs Node.js with npm"]
fn the_same_tools_run_under_nodes_test_runner_with_fakes() {
    assert_node_tests_pass(&LIBRARIES.folder, 9);
}
