//! The tools as an MCP client is shown them.

use std::sync::Arc;

use rmcp::model::{self, JsonObject, ToolAnnotations};
use serde_json::{Value, json};
use toolward_policy::Risk;
use toolward_runtime::{Caller, Catalog, Tool};

use crate::search::{FIND_TOOLS, SearchTool, ToolListing};

pub const RESUME_CALL: &str = "resume_call";

pub fn list(catalog: &Catalog, caller: &Caller, offers_search: bool) -> Vec<model::Tool> {
    let visible = catalog.visible(caller);
    let listing = if offers_search { ToolListing::new(visible) } else { ToolListing::of_all(visible) };
    let mut tools: Vec<_> = listing.listed.iter().map(|tool| describe(tool)).collect();
    tools.extend(listing.search_tools.into_iter().map(describe_search_tool));
    if !tools.is_empty() && !caller.scope.deny_asks {
        tools.push(resume_call());
    }
    tools
}

pub fn describe(tool: &Tool) -> model::Tool {
    let hints = ToolAnnotations::new()
        .read_only(!tool.has_effects())
        .destructive(tool.risk() >= Risk::High)
        .idempotent(tool.info.idempotent)
        .open_world(tool.reaches_outside() || !tool.capabilities.tools.is_empty());
    let mut shown = model::Tool::new(tool.name.to_string(), tool.description().to_owned(), schema(tool.input_schema()));
    shown.title = tool.info.extra.get("title").and_then(Value::as_str).map(str::to_owned);
    shown.output_schema = tool.info.output_schema.as_ref().map(schema);
    shown.with_annotations(hints)
}

fn describe_search_tool(tool: SearchTool) -> model::Tool {
    let only_reads = tool.name == FIND_TOOLS;
    let hints = ToolAnnotations::new().read_only(only_reads).destructive(!only_reads).open_world(!only_reads);
    model::Tool::new(tool.name, tool.description, schema(&tool.schema)).with_annotations(hints)
}

fn resume_call() -> model::Tool {
    let description = "Runs a call that came back as pending, exactly as it was made, once a person has approved it. \
                       It approves nothing itself.";
    let id = json!({ "type": "string", "description": "The id that the pending call returned." });
    let input = json!({ "type": "object", "properties": { "id": id }, "required": ["id"] });
    model::Tool::new(RESUME_CALL, description, schema(&input))
        .with_title("Resume an approved call")
        .with_annotations(ToolAnnotations::new().read_only(false).destructive(true))
}

/// MCP wants each property's schema to be an object, and a client refuses the whole list for one that is not.
fn schema(schema: &Value) -> Arc<JsonObject> {
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(|properties| properties.values_mut()) {
        if let Value::Bool(accepts) = *property {
            *property = if accepts { json!({}) } else { json!({ "not": {} }) };
        }
    }
    Arc::new(schema)
}
