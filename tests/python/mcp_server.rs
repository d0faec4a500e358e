//! Servers that are written with the official SDK, built as they are.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{add_project, assert_ends, libraries, place, with_component};
use crate::support::{Workspace, mirror::Mirror};

static BUILDER: LazyLock<Workspace> = LazyLock::new(|| {
    let workspace = Workspace::on_sqlite();
    add_project(&workspace, "server");
    workspace.run(&["build", "server"]).ok();
    workspace
});

fn notes(site: &Mirror) -> Workspace {
    let config =
        format!("[components.server]\nenv = {{ NOTES_URL = '{}' }}\n{}", site.addresses[1], site.grants("server"));
    with_component(&BUILDER, "server", &config)
}

#[test]
#[ignore = "needs Python with pip"]
fn its_tools_have_the_sdks_schemas_and_are_high_risk_unless_they_say_otherwise() {
    let tools = notes(&Mirror::start()).run(&["tools", "--json"]).ok().json();
    let tools = tools.as_array().unwrap();
    let declared: Value =
        tools.iter().map(|tool| json!([tool["name"], tool["declared_risk"], tool["needs"]])).collect();
    let variable = json!({"need": "env:NOTES_URL", "granted": true});
    let expected = json!([
        ["noon", "safe", [variable]],
        ["picture", "high", [variable]],
        ["save_note", "low", [{"need": "http:write", "granted": true}, variable]],
    ]);
    assert_eq!(declared, expected);
    assert_eq!(tools[2]["description"], "Saves a note.");
    assert_eq!(tools[2]["input_schema"]["required"], json!(["path", "text"]));
}

#[test]
#[ignore = "needs Python with pip"]
fn its_lifespan_runs_and_its_top_level_sees_the_granted_variable() {
    let site = Mirror::start();
    let workspace = notes(&site);
    let save = |path: &str| site.call(&workspace, "save_note", json!({"path": path, "text": "hello"}));
    assert_ends(&save("/api/here"), "ok", r#"["POST","/api/here",null,true,"hello"]"#);
    assert_ends(&save("/private"), "failed", &format!("this tool may not POST {}/private", site.addresses[1]));
    let failed = save("/api/bad");
    assert_ends(&failed, "failed", &format!("{}: HTTPStatusError", place("server", "server.py", "raise_for_status")));
    assert_ends(&failed, "failed", "no such city");
}

#[test]
#[ignore = "needs Python with pip"]
fn its_results_and_errors_keep_their_kinds() {
    let workspace = notes(&Mirror::start());
    let noon = |zone: &str| workspace.call("noon", json!({"moment": {"zone": zone}}));
    assert_eq!(noon("Asia/Tokyo")["structured"], json!({"time": "2030-07-01T21:00:00+09:00"}));
    assert_ends(&noon("Asia/Nowhere"), "invalid", "there is no such zone");
    assert_eq!(workspace.call("picture", json!({"name": "logo"}))["text"], "[image/png, 4 bytes]");
    assert_eq!(workspace.call("picture", json!({"name": "cat"}))["text"], "failed: there is no picture cat");
}

#[test]
#[ignore = "needs Python with pip"]
fn version_1_of_the_sdk_works_too() {
    let workspace = with_component(&libraries::BUILDER, "libraries", "");
    let divided = workspace.call_with(&[], "divide", json!({"top": 1, "bottom": 4})).ok().says("dividing");
    assert_eq!(divided.json()["structured"], json!({"value": 0.25}));
    let expected = format!("{}: ZeroDivisionError", place("libraries", "older_server.py", "top / bottom"));
    assert_ends(&workspace.call("divide", json!({"top": 1, "bottom": 0})), "failed", &expected);
    assert_eq!(workspace.call("shout", json!({"text": "low-level"}))["text"], "LOW-LEVEL");
}
