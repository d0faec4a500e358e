//! Which tools a model is sent with every request.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};
use toolward_runtime::Tool;

use super::{CALL_TOOL, FIND_TOOLS, find::MAX_RESULTS};

const MAX_LISTED: usize = 64;
const MAX_NAMED_SOURCES: usize = 30;

/// It depends only on the tools that it is given, and on nothing that was found or called, so prompt caches hold.
pub struct ToolListing {
    pub listed: Vec<Arc<Tool>>,
    /// Empty when every tool is listed.
    pub search_tools: Vec<SearchTool>,
}

/// `find_tools` or `call_tool`, as a model is told of it.
pub struct SearchTool {
    pub name: &'static str,
    pub description: String,
    pub schema: Value,
}

impl ToolListing {
    pub fn of_all<'a>(visible: impl Iterator<Item = &'a Arc<Tool>>) -> Self {
        Self { listed: visible.cloned().collect(), search_tools: Vec::new() }
    }

    /// Lists whole sources, smallest first, while they fit. Half a source would pass for all that it can do.
    pub fn new<'a>(visible: impl Iterator<Item = &'a Arc<Tool>>) -> Self {
        let tools: Vec<_> = visible.collect();
        let mut sizes = BTreeMap::new();
        for tool in &tools {
            *sizes.entry(source_of(tool)).or_insert(0) += 1;
        }
        let mut smallest_first = Vec::from_iter(sizes);
        smallest_first.sort_by_key(|(_, size)| *size);
        let mut total = 0;
        let (fitting, left_out): (BTreeMap<_, _>, BTreeMap<_, _>) =
            smallest_first.into_iter().partition(|(_, size)| {
                total += size;
                total <= MAX_LISTED
            });
        let listed = tools.into_iter().filter(|tool| fitting.contains_key(&source_of(tool))).cloned().collect();
        let search_tools = if left_out.is_empty() { Vec::new() } else { vec![find_tools(&left_out), call_tool()] };
        Self { listed, search_tools }
    }
}

/// A source's name and its table, since a server and an API may have the same name.
type Source<'a> = (&'a str, &'static str);

fn source_of(tool: &Tool) -> Source<'_> {
    (&tool.source, tool.source_kind.section())
}

fn find_tools(left_out: &BTreeMap<Source<'_>, usize>) -> SearchTool {
    let count: usize = left_out.values().sum();
    let mut sources: Vec<_> = left_out.keys().take(MAX_NAMED_SOURCES).map(|(name, _)| *name).collect();
    sources.extend((left_out.len() > MAX_NAMED_SOURCES).then_some("others"));
    let description = format!(
        "Searches {count} more tools that are not in your list, from: {}. Returns the best matches with their \
         arguments; run one with {CALL_TOOL}. Search before you decide that something cannot be done.",
        sources.join(", ")
    );
    let query = "A few words for one action, such as `list open invoices`. A tool's exact name gives all about it.";
    let properties = json!({
        "query": { "type": "string", "description": query },
        "limit": { "type": "integer", "minimum": 1, "maximum": MAX_RESULTS, "description": "How many to return." },
    });
    let schema = json!({ "type": "object", "properties": properties, "required": ["query"] });
    SearchTool { name: FIND_TOOLS, description, schema }
}

fn call_tool() -> SearchTool {
    let properties = json!({
        "name": { "type": "string", "description": "The tool's name." },
        "arguments": { "type": "object", "additionalProperties": true, "description": "The tool's arguments." },
    });
    let schema = json!({ "type": "object", "properties": properties, "required": ["name", "arguments"] });
    SearchTool { name: CALL_TOOL, description: format!("Runs a tool that {FIND_TOOLS} returned."), schema }
}
