//! What is wrong with a tool that loads: what would mislead a model, or should worry an operator.

use serde_json::Value;
use toolward_policy::{
    Capabilities, Config, HostPattern, Need, Risk,
    text::{is_invisible, is_shaping},
};
use toolward_runtime::{ToolInfo, sandbox::WitDocs};

/// Words that say nothing of what a tool is for.
const VAGUE_WORDS: [&str; 36] = [
    "a", "action", "api", "bar", "call", "data", "do", "exec", "execute", "fn", "foo", "func", "function", "get", "go",
    "handle", "handler", "helper", "info", "invoke", "it", "main", "misc", "my", "new", "process", "run", "set",
    "stuff", "task", "test", "the", "thing", "tool", "util", "utils",
];
/// What may stand at the top of a schema of an object, in any draft, beside the keys that start with `$`.
#[rustfmt::skip]
const OBJECT_KEYWORDS: &[&str] = &[
    "additionalProperties", "allOf", "anyOf", "const", "default", "definitions", "dependencies", "dependentRequired",
    "dependentSchemas", "deprecated", "description", "discriminator", "else", "enum", "example", "examples", "id", "if",
    "maxProperties", "minProperties", "not", "oneOf", "patternProperties", "properties", "propertyNames", "readOnly",
    "required", "then", "title", "type", "unevaluatedProperties", "writeOnly",
];
const FEWEST_WORDS: usize = 3;
/// Some providers refuse a longer description.
const LONGEST_DESCRIPTION: usize = 1024;

pub fn warnings(tool: &ToolInfo) -> Vec<String> {
    let mut found = Vec::new();
    if is_vague(&tool.name) {
        found.push("its name is vague: say what it does to what, as in `search_orders`".to_owned());
    }
    let (words, length) = (tool.description.split_whitespace().count(), tool.description.chars().count());
    if words == 0 {
        found.push("it has no description, so a model cannot know when to use it".to_owned());
    } else if tool.description == WitDocs::placeholder(&tool.name) {
        found.push("the file has no doc comment for it; `toolward add --wit PATH` takes them from its WIT".to_owned());
    } else if words < FEWEST_WORDS && tool.description.is_ascii() {
        found.push("its description is too short to tell a model when to use it".to_owned());
    } else if length > LONGEST_DESCRIPTION {
        found.push(format!("its description has {length} characters, and some providers take {LONGEST_DESCRIPTION}"));
    }
    if tool.description.contains(is_unseen) || tool.input_schema.to_string().contains(is_unseen) {
        found.push("its description or schema has characters that a model reads and a person does not see".to_owned());
    }
    review_arguments(tool, &mut found);
    review_keywords(&tool.input_schema, &mut found);
    for need in tool.needs.iter().flatten() {
        review_need(need, tool, &mut found);
    }
    found
}

fn is_vague(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    words.all(|word| word.len() == 1 || VAGUE_WORDS.contains(&word))
}

/// Characters that shape text are left out, since many scripts need them.
fn is_unseen(c: char) -> bool {
    is_invisible(c) && !is_shaping(c) && !c.is_whitespace()
}

fn review_arguments(tool: &ToolInfo, found: &mut Vec<String>) {
    let properties = tool.input_schema.get("properties").and_then(Value::as_object);
    for (name, schema) in properties.into_iter().flatten() {
        if schema.get("description").and_then(Value::as_str).is_none_or(|text| text.trim().is_empty()) {
            found.push(format!("the argument `{name}` has no description"));
        }
        if ["type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"].iter().all(|key| schema.get(key).is_none()) {
            found.push(format!("the argument `{name}` has no type"));
        }
    }
    let required = tool.input_schema.get("required").and_then(Value::as_array).into_iter().flatten();
    for name in required.filter_map(Value::as_str).filter(|name| properties.is_none_or(|all| !all.contains_key(*name)))
    {
        found.push(format!("`{name}` is required, but is not among the schema's properties"));
    }
}

/// A validator passes over keys that it does not know, so another library's object checks nothing as a schema.
fn review_keywords(schema: &Value, found: &mut Vec<String>) {
    let is_known = |key: &str| key.starts_with('$') || key.starts_with("x-") || OBJECT_KEYWORDS.contains(&key);
    let keys = schema.as_object().into_iter().flat_map(|fields| fields.keys());
    let unknown: Vec<String> = keys.filter(|key| !is_known(key)).map(|key| format!("`{key:.40}`")).take(5).collect();
    if !unknown.is_empty() {
        found.push(format!(
            "its input schema has {}, which JSON Schema does not define for an object, so nothing checks them: \
             convert a library's schema to JSON Schema, and put arguments under `properties`",
            unknown.join(", ")
        ));
    } else if schema.get("type").is_none() && schema.get("$ref").is_none() {
        found.push(r#"its input schema lacks "type": "object", which clients and providers require"#.to_owned());
    }
}

fn review_need(need: &Need, tool: &ToolInfo, found: &mut Vec<String>) {
    let declared = tool.risk;
    // A tool that also asks only to read may be of use with read-only folders, and safe with them.
    let may_only_read = tool.needs.iter().flatten().any(|need| *need == Need::Files { write: false });
    let implied = implied_risk(need);
    let is_optional = may_only_read && matches!(need, Need::Files { .. });
    if implied > declared && !is_optional {
        found.push(format!("it declares the risk {declared}, but counts as {implied} once {need} is granted"));
    }
    if !super::grants::is_plain(need) {
        found.push(format!("the need {:?} is not a plain name, so no grant is suggested for it", need.to_string()));
    }
    if matches!(need, Need::Http { host: HostPattern::Any, .. }) {
        found.push(format!("{need} names no host, so it reaches every URL that you grant to this file"));
    }
}

/// The risk that a tool has once it is given the grant that we suggest for `need`.
fn implied_risk(need: &Need) -> Risk {
    let config = Config::parse(&need.grant_lines("tool"), &|_| Some("value".to_owned()));
    let grants = config.ok().and_then(|config| config.components.get("tool").cloned()).unwrap_or_default();
    Capabilities::new(Some(std::slice::from_ref(need)), &grants).implied_risk()
}
