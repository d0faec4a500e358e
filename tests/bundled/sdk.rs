use serde_json::json;

use super::{
    assert_says,
    server::{Server, page},
    text,
};
use crate::support::Workspace;

#[test]
fn a_schema_is_derived_inline_with_its_docs_and_no_noise() {
    let tools = Workspace::new().guest("sdk_tour").run(&["tools", "--json"]).ok().json();
    let named = |name: &str| tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
    let parcel = json!({
        "type": "object",
        "properties": { "size": { "type": "string", "enum": ["small", "large"] }, "title": { "type": "string" } },
        "required": ["size", "title"],
        "additionalProperties": false,
    });
    let schema = json!({
        "type": "object",
        "properties": {
            "parcels": { "description": "What is sent.", "type": "array", "items": parcel },
            "type": { "type": "integer", "minimum": 0, "default": 0 },
        },
        "required": ["parcels"],
        "additionalProperties": false,
    });
    let label = named("print-label");
    assert_eq!(label["input_schema"], schema);
    assert_eq!(label["output_schema"]["properties"]["parcels"]["items"], parcel);
    assert_eq!(
        (&label["description"], &label["version"]),
        (&json!("Prints a label for some parcels."), &json!("2.1.0"))
    );
    assert_eq!(named("picture")["input_schema"]["properties"], json!({}));
}

#[test]
fn a_tool_gets_typed_arguments_and_its_context_and_returns_any_content() {
    let workspace = Workspace::new().guest("sdk_tour");
    let parcels = json!([{ "size": "large", "title": "Books" }]);
    let label = workspace.call("print-label", json!({ "parcels": parcels, "type": 7 }));
    assert_eq!(label["structured"], json!({ "sender": "alice 7", "parcels": parcels }));
    assert_says(workspace.call("print-label", json!({ "parcels": [], "colour": "red" })), "invalid", "colour");
    assert_says(workspace.call("print-label", json!({ "parcels": [], "type": 1_u64 << 40 })), "invalid", "u32");

    let picture = workspace.call_with(&[], "picture", json!({})).says("drawing").json();
    assert_eq!(picture["content"][1], json!({ "blob": { "mime_type": "image/png", "data": "AQID" } }));
    assert_eq!(picture["content"][2]["other"]["name"], "dot");
    assert_eq!(picture["structured"], json!({ "dots": 1 }));
}

#[test]
fn a_tool_reaches_state_other_tools_and_http_once_they_are_granted() {
    let server = Server::start(|_, body| page("application/json", body));
    let workspace = Workspace::new().init().guest("sdk_tour").config("autonomy = \"autonomous\"");
    assert_says(workspace.call("post", json!({ "url": server.url })), "failed", "not permitted");
    assert!(server.seen().is_empty());

    workspace.set_config(&format!(
        r#"
        autonomy = "autonomous"
        [components.sdk_tour]
        state = "per-user"
        tools = ["calculator"]
        http = [{{ url = "{}/*", methods = ["POST"] }}]
        "#,
        server.url
    ));
    assert_eq!(text(workspace.call("keep", json!({ "expression": "1+1" })), "ok"), r#"[] then ["sum/2"]"#);
    assert_says(workspace.call("keep", json!({ "expression": "1/0" })), "failed", "division by zero");
    assert_eq!(text(workspace.call("keep", json!({ "expression": "2+3" })), "ok"), r#"["sum/2"] then ["sum/5"]"#);
    assert_eq!(text(workspace.call("post", json!({ "url": server.url })), "ok"), "300000");
}
