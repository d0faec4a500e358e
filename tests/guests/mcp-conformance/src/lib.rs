//! The tools that the official MCP conformance suite calls. It fixes their names and the shapes of their results.

use std::{borrow::Cow, thread::sleep, time::Duration};

use toolward_sdk::{
    Context, Failure, Output, Result, Value, export, json, progress,
    provider::{Declaration, Risk, Tool},
    schemars::{JsonSchema, Schema, SchemaGenerator, json_schema},
    serde::Deserialize,
    tool,
};

fn resource(uri: &str, mime_type: &str, text: &str) -> Value {
    json!({ "type": "resource", "resource": { "uri": uri, "mimeType": mime_type, "text": text } })
}

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

/// Returns text.
#[tool(risk = "safe")]
fn test_simple_text() -> &'static str {
    "Some text."
}

/// Returns an image.
#[tool(risk = "safe")]
fn test_image_content() -> Output {
    Output::new().blob("image/png", PNG)
}

/// Returns a sound.
#[tool(risk = "safe")]
fn test_audio_content() -> Output {
    Output::new().blob("audio/wav", *b"RIFF\x04\0\0\0WAVE")
}

/// Returns a resource.
#[tool(risk = "safe")]
fn test_embedded_resource() -> Output {
    Output::new().other(&resource("test://embedded-resource", "text/plain", "A resource."))
}

/// Returns text, an image and a resource.
#[tool(risk = "safe")]
fn test_multiple_content_types() -> Output {
    Output::new().text("Three parts.").blob("image/png", PNG).other(&resource("test://part", "application/json", "{}"))
}

/// Fails.
#[tool(risk = "safe")]
fn test_error_handling() -> Result<()> {
    Err(Failure::Failed("it always does".to_owned()))
}

/// Reports progress three times.
#[tool(risk = "safe")]
fn test_tool_with_progress() {
    for done in [0.0, 50.0, 100.0] {
        progress(done, Some(100.0), None);
        sleep(Duration::from_millis(50));
    }
}

/// Logs, which only the operator sees.
#[tool(risk = "safe")]
fn test_logging_tool() {
    toolward_sdk::log::info("for the operator");
}

/// Does nothing: no tool can change the list, so the test adds a file when it sees this call.
#[tool(risk = "safe")]
fn test_trigger_tool_change() {}

/// Needs a yes.
#[tool(risk = "high")]
fn test_streaming_elicitation() {}

/// Needs a yes.
#[tool(risk = "high")]
fn test_input_required_result_elicitation() {}

/// Needs a yes.
#[tool(risk = "high")]
fn test_input_required_result_request_state() -> &'static str {
    "state-ok"
}

/// Needs a yes.
#[tool(risk = "high")]
fn test_input_required_result_tampered_state() {}

/// A tool whose schema is written out rather than derived.
macro_rules! tool_with_schema {
    ($type:ident, $name:literal, $schema:tt) => {
        #[derive(Deserialize)]
        #[serde(crate = "toolward_sdk::serde")]
        struct $type {}

        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                $name.into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }

        impl Tool for $type {
            const DECLARATION: Declaration = Declaration {
                name: $name,
                title: None,
                version: "1.0.0",
                description: "Has a schema that must reach the client unchanged.",
                risk: Risk::Safe,
                idempotent: true,
                needs: &[],
                output_schema: || None,
            };

            fn run(self, _: &Context) -> Result<Output> {
                Ok(Output::new().text("Accepted."))
            }
        }
    };
}

tool_with_schema!(Contact, "json_schema_2020_12_tool", {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": { "address": { "$anchor": "addressDef", "type": "object" } },
    "properties": { "address": { "$ref": "#/$defs/address" }, "phone": true, "email": true },
    "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
    "if": { "required": ["address"] },
    "then": { "required": ["phone"] },
    "else": { "required": ["email"] },
    "additionalProperties": false
});

tool_with_schema!(Routed, "routed_by_header", {
    "type": "object",
    "properties": { "region": { "type": "string", "x-mcp-header": "Region" } },
    "required": ["region"]
});

export!(
    test_simple_text,
    test_image_content,
    test_audio_content,
    test_embedded_resource,
    test_multiple_content_types,
    test_error_handling,
    test_tool_with_progress,
    test_logging_tool,
    test_trigger_tool_change,
    test_streaming_elicitation,
    test_input_required_result_elicitation,
    test_input_required_result_request_state,
    test_input_required_result_tampered_state,
    Contact,
    Routed,
);
