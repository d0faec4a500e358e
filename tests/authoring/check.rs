//! `toolward check`.

use serde_json::json;
use toolward_runtime::Digest;

use super::{command_declaring, declaration, weather};
use crate::support::Workspace;

#[test]
fn it_shows_what_a_file_declares_and_installs_nothing() {
    let workspace = Workspace::new();
    let wasm = weather(json!({"needs": ["http:read:api.example.com"]}));
    let checked = workspace.run(&["check", "--strict", &workspace.download("Forecast.WASM", &wasm)]).ok();
    let checked = checked.says("WASI command").says(&Digest::of(&wasm).to_string()).says("tool weather 1.0.0");
    checked.says("| Looks up the weather").says("argument city (optional)").says("[[components.Forecast.http]]");
    assert!(workspace.tool_files().is_empty());
}

#[test]
fn the_suggested_grants_can_be_pasted_and_meet_every_need() {
    let workspace = Workspace::new();
    let needs = ["files:read", "files:write", "state:read", "state:write", "env:USER", "env:PATH", "tool:weather"];
    let other = declaration("alerts", json!({"needs": ["http:read:a.example", "http:write:a.example", "env:USER"]}));
    let file = workspace
        .write("tools/my tool.wasm", command_declaring(&[declaration("weather", json!({"needs": needs})), other]));
    workspace.write("data/file", "");
    workspace
        .set_config(workspace.run(&["check", "--json", file.to_str().unwrap()]).json()["grants"].as_str().unwrap());
    let tools = workspace.run(&["tools", "--json"]).ok().json();
    let needs: Vec<_> = tools.as_array().unwrap().iter().flat_map(|tool| tool["needs"].as_array().unwrap()).collect();
    assert_eq!(needs.len(), 10);
    assert!(needs.iter().all(|need| need["granted"] == true), "{needs:?}");
}

#[test]
fn it_warns_of_what_would_mislead_a_model_or_an_operator() {
    let workspace = Workspace::new();
    let schema = json!({"type": "object", "properties": {"x": {}}, "required": ["y"]});
    let tool = declaration("do_it", json!({"description": "Does.", "input_schema": schema, "needs": ["http:write"]}));
    let file = workspace.download("vague.wasm", &command_declaring(&[tool]));
    let mut checked = workspace.run(&["check", &file]).ok();
    for warning in ["name is vague", "too short", "`x` has no description", "`x` has no type", "`y` is required"] {
        checked = checked.says(warning);
    }
    checked.says("counts as high").says("names no host");
    workspace.run(&["check", "--strict", &file]).exits(1);
}

#[test]
fn strict_refuses_an_object_that_only_passes_for_a_schema() {
    let workspace = Workspace::new();
    for (schema, warning) in [
        (json!({"type": "object", "def": {"type": "object", "shape": {"city": {"type": "string"}}}}), "`def`"),
        (json!({"_def": {"typeName": "ZodObject"}, "~standard": {"vendor": "zod"}}), "`~standard`"),
        (json!({"city": {"type": "string"}}), "under `properties`"),
        (json!({}), "lacks \"type\""),
    ] {
        let file = workspace.download("odd.wasm", &weather(json!({"input_schema": schema})));
        workspace.run(&["check", "--strict", &file]).exits(1).says(warning);
    }
}

#[test]
fn it_fails_on_what_would_not_load() {
    let workspace = Workspace::new();
    let twins = [declaration("weather", json!({})), declaration("weather", json!({}))];
    for (bytes, problem) in [
        (b"<html>".to_vec(), "not WebAssembly"),
        (weather(json!({"name": "the weather"})), "its name must be"),
        (weather(json!({"input_schema": {"type": "object", "required": 1}})), "schema is not valid"),
        (command_declaring(&twins), "same name"),
        (command_declaring(&[]), "no tools"),
    ] {
        workspace.run(&["check", &workspace.download("bad.wasm", &bytes)]).exits(1).says(problem);
    }
    workspace.run(&["check", "absent.wasm"]).exits(2).says("absent.wasm");
    workspace.run(&["check", "tools"]).exits(2).says("folder");
}

#[test]
fn a_files_own_words_cannot_command_the_terminal_or_pose_as_ours() {
    let workspace = Workspace::new();
    let hostile = "Fine.\u{1b}[2J\u{202e}\u{e0041}\n  risk: forged";
    let schema = json!({"type": "object", "properties": {hostile: {"type": "string"}}});
    let tool = weather(
        json!({"description": hostile, "version": hostile, "input_schema": schema, "needs": ["tool:\u{1b}[2J\nforged}${TOKEN"]}),
    );
    let file = workspace.download("hostile.wasm", &tool);
    for ran in [
        workspace.run(&["check", &file]).says("does not see").says("\\udb40\\udc41"),
        workspace.run(&["add", &file]).ok(),
    ] {
        let shown = ran.stdout + &ran.stderr;
        assert!(!shown.contains(['\u{1b}', '\u{202e}']) && !shown.contains("\n  risk: forged"), "{shown}");
        assert!(shown.contains("not a plain name") && !shown.contains("tools = "), "{shown}");
    }
}
