//! WASI commands, and components that only export functions.

use std::fs;

use serde_json::{Value, json};

use super::{assert_ends, assert_limit, assert_not_permitted, modules, text_of, unguarded};
use crate::support::{Workspace, guests::guest};

fn described(workspace: &Workspace, name: &str) -> Value {
    let tools = workspace.run(&["tools", "--json"]).json();
    tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap_or_else(|| panic!("{tools:#}")).clone()
}

#[test]
fn a_command_reads_its_arguments_and_prints_its_result() {
    let workspace = unguarded(&["plain_command"], "");
    assert_eq!(text_of(&workspace.call("shout", json!({"text": "é"})), "ok"), r#"{"TEXT":"É"}"#);
    let result = workspace.call("measure", json!({"t": "x".repeat(3_000_000)}));
    assert_eq!(result["structured"], json!({"bytes": 3_000_008}));
}

#[test]
fn a_command_has_the_same_limits_and_grants() {
    let workspace = unguarded(&["plain_command"], "");
    workspace.write("notes/note.txt", "milk");
    assert_limit(&workspace.call("gush", json!({})), "output");
    let refused = workspace.call("read_note", json!({}));
    assert_ends(&refused, "failed", "no luck");
    assert_not_permitted(&refused);
    workspace.set_config("components.plain_command.files = [{ path = \"notes\" }]");
    assert_eq!(text_of(&workspace.call("read_note", json!({})), "ok"), "milk");
}

#[test]
fn a_core_modules_exit_status_says_how_it_failed() {
    let workspace = unguarded(&[], "");
    for code in [0, 1, 75, 77] {
        let body =
            format!("(call $print (i32.const 2) (i32.const 1003) (i32.const 4)) (call $exit (i32.const {code}))");
        workspace.write(&format!("tools/exit{code}.wasm"), modules::command(&format!("exit{code}"), "", &body));
    }
    text_of(&workspace.call("exit0", json!({})), "ok");
    assert_ends(&workspace.call("exit1", json!({})), "failed", "name");

    let turn = |tool| json!({"calls": [{"tool": tool, "arguments": {}}]});
    let script = json!([turn("exit75"), turn("exit77"), turn("exit77"), turn("exit1"), {"text": "Done."}]);
    let script = workspace.write("script.json", script.to_string());
    workspace.run(&["run", "try them", "--model", &format!("script:{}", script.display())]).exits(3);
    let records = |tool| Vec::from_iter(workspace.audit(&[]).into_iter().filter(|record| record["tool"] == tool));
    assert!(records("exit75").iter().any(|record| record["attempts"].as_u64() > Some(1)), "75 is retried");
    assert!(records("exit1").iter().all(|record| record["attempts"].is_null() && record["status"] == "failed"));
    assert_eq!(records("exit77").last().unwrap()["status"], "denied", "77 withdraws the tool");
}

#[test]
#[ignore = "needs Go"]
fn a_go_program_can_fill_its_heap_up_to_the_limit() {
    let workspace =
        unguarded(&[], "limits.memory = \"64MiB\"\ncomponents.heap.files = [{ path = \"out\", write = true }]");
    let source = workspace.write("heap.go", include_str!("heap.go"));
    let mut go = std::process::Command::new("go");
    go.args(["build", "-o", "tools/heap.wasm"]).arg(source).current_dir(&workspace.dir);
    assert!(go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")]).status().unwrap().success());
    assert_eq!(text_of(&workspace.call("heap", json!({"mib": 40})), "ok"), "40");
    assert_eq!(fs::read_to_string(workspace.dir.join("out/count")).unwrap(), "40");
    assert_limit(&workspace.call("heap", json!({"mib": 100})), "memory");
}

#[test]
fn every_wit_type_makes_the_trip_through_a_real_component() {
    let figure = json!({
        "label": null,
        "initial": "é",
        "unit": "feet",
        "style": ["bold", "dashed"],
        "outlines": [{"tag": "dot"}, {"tag": "circle", "val": 0.1}, {"tag": "rectangle", "val": [0, 65535]}],
        "serial": u64::MAX,
        "depth": {"some": null},
        "checked": {"err": "not yet"},
    });
    let result = unguarded(&["plain_functions"], "").call("mirror", json!({"figure": figure}));
    assert_eq!(result["structured"], figure, "{result:#}");
}

#[test]
fn a_functions_err_is_a_failure_and_its_integers_have_ranges() {
    let workspace = unguarded(&["plain_functions"], "");
    assert_eq!(text_of(&workspace.call("divide", json!({"dividend": -9, "divisor": 3})), "ok"), "-3");
    assert_ends(&workspace.call("divide", json!({"dividend": 1, "divisor": 0})), "failed", "division by zero");
    assert_ends(&workspace.call("divide", json!({"dividend": 1_u64 << 31, "divisor": 1})), "invalid", "2147483647");
}

#[test]
fn functions_with_resources_are_skipped_and_namesakes_are_told_apart() {
    let workspace = unguarded(&["plain_functions"], "");
    workspace.run(&["tools"]).ok().says("clear is skipped: it uses resources");
    assert_eq!(text_of(&workspace.call("version", json!({})), "ok"), "1");
    assert_eq!(text_of(&workspace.call("geometry_version", json!({})), "ok"), "one");
}

#[test]
fn a_function_gets_whatever_is_granted_and_the_risk_that_implies() {
    let workspace = unguarded(&["plain_functions"], "");
    let save = json!({"path": "/out/note", "text": "milk"});
    assert_not_permitted(&workspace.call("save-note", save.clone()));
    assert_eq!(described(&workspace, "save-note")["risk"], "safe");
    workspace.set_config("components.plain_functions.files = [{ path = \"out\", write = true }]");
    assert_eq!(described(&workspace, "save-note")["risk"], "low");
    text_of(&workspace.call("save-note", save), "ok");
    assert_eq!(fs::read_to_string(workspace.dir.join("out/note")).unwrap(), "milk");
}

#[test]
fn doc_comments_in_the_file_describe_its_tools() {
    let docs = json!({
        "worlds": {"shapes": {"funcs": {"divide": {"docs": "Divides, rounding towards zero."}}}},
        "interfaces": {"geometry": {"types": {"figure": {"items": {"serial": "Never reused."}}}}},
    });
    let text = docs.to_string().replace('"', "\\\"");
    let with_section = wat::parse_str(format!("(module (@custom \"package-docs\" \"\\01{text}\"))")).unwrap();
    let workspace = unguarded(&[], "");
    workspace.write("tools/shapes.wasm", [&fs::read(guest("plain_functions")).unwrap(), &with_section[8..]].concat());
    assert_eq!(described(&workspace, "divide")["description"], "Divides, rounding towards zero.");
    let figure = &described(&workspace, "mirror")["input_schema"]["properties"]["figure"];
    assert_eq!(figure["properties"]["serial"]["description"], "Never reused.");
}

#[test]
fn wasi_config_holds_the_granted_variables() {
    let component = r#"(component
      (import "wasi:config/store@0.2.0-draft" (instance $config
        (type $e (variant (case "upstream" string) (case "io" string)))
        (export "error" (type $error (eq $e)))
        (export "get" (func (param "key" string) (result (result (option string) (error $error)))))))
      (core module $heap (memory (export "memory") 1)
        (global $next (mut i32) (i32.const 1000))
        (func (export "realloc") (param i32 i32 i32 i32) (result i32)
          (global.set $next (i32.add (global.get $next) (i32.const 1000))) (global.get $next)))
      (core instance $heap (instantiate $heap))
      (core func $get (canon lower (func $config "get") (memory (core memory $heap "memory")) (realloc (core func $heap "realloc"))))
      (core module $main (import "host" "get" (func $get (param i32 i32 i32)))
        (func (export "setting") (param i32 i32) (result i32)
          (call $get (local.get 0) (local.get 1) (i32.const 16)) (i32.const 20)))
      (core instance $main (instantiate $main (with "host" (instance (export "get" (func $get))))))
      (func (export "setting") (param "key" string) (result (option string))
        (canon lift (core func $main "setting") (memory (core memory $heap "memory")) (realloc (core func $heap "realloc")))))"#;
    let workspace = unguarded(&[], "components.settings.env = { CITY = \"Oslo\" }");
    workspace.write("tools/settings.wasm", wat::parse_str(component).unwrap());
    assert_eq!(workspace.call("setting", json!({"key": "CITY"}))["structured"], "Oslo");
    assert_eq!(text_of(&workspace.call("setting", json!({"key": "USER"})), "ok"), "null");
}
