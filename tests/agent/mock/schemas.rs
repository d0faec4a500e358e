//! What each hosted service refuses in a tool's definition, as its SDK or its users' bug reports quote it.

use serde_json::Value;

use super::{
    Wire,
    rules::{Check, list, require},
};

pub fn check_tool(wire: Wire, name: &str, schema: &Value) -> Check {
    let is_made_of = |name: &str, more: &str| {
        (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
    };
    let starts_with_letter = |name: &str| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    require(is_made_of(name, "_-"), "a tool's name holds letters, digits, _ and -")?;
    require(wire != Wire::Gemini || starts_with_letter(name), "a name must start with a letter or an underscore")?;
    require(schema["type"] == "object" && schema["properties"].is_object(), "a schema is an object")?;

    let refused_at_top: &[&str] = match wire {
        Wire::Chat | Wire::Responses => &["oneOf", "anyOf", "allOf", "enum", "not"],
        Wire::Messages => &["oneOf", "anyOf", "allOf"],
        Wire::Gemini | Wire::Ollama => &[],
    };
    require(refused_at_top.iter().all(|key| schema.get(key).is_none()), "no combinator may be at the top level")?;
    for key in schema["properties"].as_object().unwrap().keys() {
        require(wire != Wire::Messages || is_made_of(key, "_.-"), "property keys should match the pattern")?;
        require(wire != Wire::Gemini || (is_made_of(key, "_") && starts_with_letter(key)), "a bad parameter name")?;
    }
    check_part(wire, schema)
}

fn check_part(wire: Wire, schema: &Value) -> Check {
    let has = |keyword| schema.get(keyword).is_some();
    match wire {
        Wire::Chat | Wire::Responses => {
            let is_array = schema["type"] == "array" || list(&schema["type"]).contains(&"array".into());
            require(!is_array || has("items"), "array schema missing items")?;
            require(!schema["items"].is_array(), "items is not of type 'object', 'boolean'")?;
            require(!schema["pattern"].as_str().is_some_and(|text| text.contains("\\p{")), "not a 'regex'")?;
        }
        Wire::Messages => {
            let is_draft_4 = schema["items"].is_array() || schema["exclusiveMinimum"].is_boolean();
            require(!is_draft_4, "it must match JSON Schema draft 2020-12")?;
        }
        Wire::Gemini => {
            let is_declared = |name: &Value| schema["properties"].get(name.as_str().unwrap_or_default()).is_some();
            require(list(&schema["required"]).iter().all(is_declared), "required: property is not defined")?;
            require(!has("$ref") || !has("type"), "a reference may have no other fields")?;
            require(!has("$schema"), "unknown name $schema")?;
        }
        Wire::Ollama => {
            require(schema.is_object(), "cannot unmarshal bool into Go struct field of type api.ToolProperty")?;
            require(!has("$ref"), "the model would never see what this refers to")?;
        }
    }
    let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
    let branches = ["anyOf", "oneOf", "allOf", "prefixItems"].into_iter().flat_map(|keyword| list(&schema[keyword]));
    let inner = [&schema["items"], &schema["additionalProperties"]].into_iter().filter(|inner| inner.is_object());
    properties.chain(branches).chain(inner).try_for_each(|part| check_part(wire, part))
}
