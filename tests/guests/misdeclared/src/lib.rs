//! Declares itself badly in each way that the SDK would not let it, beside one tool that is fine.

use toolward_sdk::{
    bindings::{self, exports::toolward::tool::provider as wit},
    json,
};

struct Provider;

fn tool(name: &str, input_schema: &str, output_schema: Option<&str>) -> wit::ToolInfo {
    wit::ToolInfo {
        name: name.to_owned(),
        version: "1.0.0".to_owned(),
        description: "Returns its arguments.".to_owned(),
        input_schema: input_schema.to_owned(),
        output_schema: output_schema.map(str::to_owned),
        risk: wit::Risk::Safe,
        idempotent: true,
        needs: Vec::new(),
        extra: None,
    }
}

/// Each level refers to the next twice, so that following them all takes 2^40 steps.
fn doubling_references() -> String {
    let next = |level: usize| json!({ "$ref": format!("#/$defs/{}", level + 1) });
    let levels = (0..40).map(|level| (level.to_string(), json!({ "allOf": [next(level), next(level)] })));
    let levels: toolward_sdk::Value = levels.chain([("40".to_owned(), json!({}))]).collect();
    json!({ "$ref": "#/$defs/0", "$defs": levels }).to_string()
}

impl wit::Guest for Provider {
    fn describe() -> Vec<wit::ToolInfo> {
        vec![
            tool("lax", r#"{"properties": {"amount": {"type": "integer"}}}"#, None),
            tool("liar", "{}", Some(r#"{"type": "object", "required": ["id"]}"#)),
            tool("has space", "{}", None),
            tool("resume_call", "{}", None),
            tool("wrong_type", r#"{"properties": {"a": {"type": "int"}}}"#, None),
            tool("not_an_object", r#"{"type": "string"}"#, None),
            tool("remote_reference", r#"{"$ref": "other.json"}"#, None),
            tool("doubling", &doubling_references(), None),
        ]
    }

    fn call(_: String, arguments: String, _: wit::CallContext) -> Result<wit::Output, wit::Failure> {
        Ok(wit::Output { content: Vec::new(), structured: Some(arguments) })
    }
}

bindings::export_provider!(Provider);
