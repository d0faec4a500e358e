//! The call that a `call_tool` stands for.

use serde_json::{Map, Value};
use toolward_runtime::json;

use super::CALL_TOOL;

#[derive(Debug, thiserror::Error)]
#[error("{CALL_TOOL} takes only `name` and `arguments`, as in {{\"name\": \"a_tool\", \"arguments\": {{\"id\": 1}}}}")]
pub struct MalformedCallTool;

/// The gate has yet to check either part.
pub struct RealCall {
    pub tool: String,
    pub arguments: Value,
}

/// `wrapped` is the arguments of `call_tool`.
pub fn real_call(wrapped: &Value) -> Result<RealCall, MalformedCallTool> {
    let fields = wrapped.as_object().ok_or(MalformedCallTool)?;
    // An argument that was put beside `arguments` would be lost, and the call would do something else.
    if fields.keys().any(|key| key != "name" && key != "arguments") {
        return Err(MalformedCallTool);
    }
    let name = fields.get("name").and_then(Value::as_str).ok_or(MalformedCallTool)?;
    let arguments = match fields.get("arguments") {
        None | Some(Value::Null) => Map::new().into(),
        // With no fields to go by, some models write the object as text.
        Some(Value::String(text)) => json::parse(text).unwrap_or_else(|_| text.as_str().into()),
        Some(arguments) => arguments.clone(),
    };
    Ok(RealCall { tool: name.to_owned(), arguments })
}
