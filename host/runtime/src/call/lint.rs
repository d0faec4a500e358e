//! What a declaration must be like for its tool to load.

use toolward_policy::text::is_tool_name;

use super::{ToolInfo, schema::Schema};

/// The host's own tools, which no file or server may pose as.
pub const RESERVED_NAMES: [&str; 4] = ["resume_call", "ask_user", "find_tools", "call_tool"];
const MAX_DESCRIPTION_BYTES: usize = 16 << 10;

pub(crate) fn check_declaration(name: &str, info: &ToolInfo) -> Result<(), String> {
    if info.name.is_empty() || !is_tool_name(name) {
        return Err("its name must be 1 to 64 letters, digits, `_` or `-`".to_owned());
    }
    if RESERVED_NAMES.contains(&name) {
        return Err("its name is the host's own; rename it, or give it a `prefix`".to_owned());
    }
    if info.description.len() > MAX_DESCRIPTION_BYTES || info.version.len() > 100 {
        return Err(format!("its description is over {MAX_DESCRIPTION_BYTES} bytes, or its version over 100"));
    }
    if !info.input_schema.is_object() || info.input_schema.get("type").is_some_and(|kind| kind != "object") {
        return Err("its input schema must describe an object".to_owned());
    }
    Ok(())
}

pub(crate) fn compile_schemas(info: &ToolInfo) -> Result<(Schema, Schema), String> {
    let (input, output) = (Schema::default(), Schema::default());
    input.compile(&info.input_schema).map_err(|why| format!("its input schema is not valid: {why}"))?;
    if let Some(schema) = &info.output_schema {
        output.compile(schema).map_err(|why| format!("its output schema is not valid: {why}"))?;
    }
    Ok((input, output))
}

/// Why a catalog would refuse this tool, if it would.
pub fn lint_info(info: &ToolInfo) -> Result<(), String> {
    check_declaration(&info.name, info).and_then(|()| compile_schemas(info).map(drop))
}
