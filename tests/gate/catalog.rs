use serde_json::json;

use super::column;
use crate::support::{Workspace, guests::guest};

fn names(workspace: &Workspace) -> Vec<String> {
    let tools = workspace.run(&["tools", "--json"]).ok().json();
    column(tools.as_array().unwrap(), "name").into_iter().map(String::from).collect()
}

#[test]
fn a_dropped_in_file_works_at_once_however_it_is_named() {
    let workspace = Workspace::new();
    workspace.write("tools/My Tool.WASM", std::fs::read(guest("basic")).unwrap());
    workspace.write("tools/.draft.wasm", "half a file");
    let ran = workspace.run(&["call", "echo", r#"{"text": "hi"}"#]).ok();
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("hi\n", ""));
}

#[test]
fn bad_names_and_schemas_are_reported_and_the_other_tools_work() {
    let workspace = Workspace::new().guest("misdeclared").guest("basic");
    workspace.write("tools/junk.wasm", "not WebAssembly");
    let mut listed = workspace.run(&["tools"]).ok().says("tools/junk.wasm: ");
    for cause in [
        "\"has space\" is refused: its name",
        "\"resume_call\" is refused",
        "\"wrong_type\" is refused: its input schema is not valid",
        "\"not_an_object\" is refused: its input schema must describe an object",
        "\"other.json\" is not a pointer",
        "\"doubling\" is refused",
    ] {
        listed = listed.says(cause);
    }
    assert_eq!(names(&workspace), ["echo", "lax", "liar"]);
    assert_eq!(workspace.call("echo", json!({ "text": "hi" }))["text"], "hi");
}

#[test]
fn two_tools_of_one_name_are_both_refused_until_a_prefix_settles_it() {
    let workspace = Workspace::new().guest("basic");
    workspace.write("tools/other.wasm", std::fs::read(guest("basic")).unwrap());
    workspace.call_with(&[], "echo", json!({ "text": "hi" })).exits(1).says("tools/basic.wasm and tools/other.wasm");
    workspace.set_config("[components.other]\nprefix = \"my_\"");
    assert_eq!(names(&workspace), ["echo", "my_echo"]);
    assert_eq!(workspace.call("my_echo", json!({ "text": "hi" }))["text"], "hi");
}

#[test]
fn a_pin_admits_only_its_own_bytes() {
    let workspace = Workspace::new().guest("basic");
    let digest = workspace.run(&["tools", "--json"]).json()[0]["sha256"].clone();
    workspace.set_config(&format!("[components.basic]\nsha256 = {digest}"));
    assert_eq!(names(&workspace), ["echo"]);
    workspace.write("tools/basic.wasm", std::fs::read(guest("ledger")).unwrap());
    assert!(names(&workspace).is_empty());
}

#[test]
fn an_unknown_tool_is_recorded_and_only_visible_ones_are_suggested() {
    let workspace = super::ledger_workspace("");
    workspace.run(&["call", "mirorr"]).exits(1).says("Did you mean `mirror`?");
    assert!(!workspace.run(&["call", "wipee"]).exits(1).stderr.contains("Did you mean"));
    assert_eq!(column(&workspace.audit(&[]), "tool"), ["mirorr", "wipee"]);
}
