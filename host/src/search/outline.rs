//! Shortens a schema that would crowd the other results out.

use serde_json::{Map, Value};
use toolward_policy::text::clip;

const MAX_LEVELS: usize = 6;
const MAX_CHOICES: usize = 20;
/// How long a field's description may be. These are given up before any field is.
const DESCRIPTION_BYTES: [usize; 3] = [160, 60, 0];

/// The most detailed outline within `max_bytes`, or `None` if the schema fits as it is.
/// The arguments' own names always stay.
pub fn outline_within(schema: &Value, max_bytes: usize) -> Option<Value> {
    let fits = |schema: &Value| schema.to_string().len() <= max_bytes;
    if fits(schema) {
        return None;
    }
    let deep = DESCRIPTION_BYTES.into_iter().map(|bytes| outline(schema, MAX_LEVELS, bytes));
    let shallow = (2..MAX_LEVELS).rev().map(|levels| outline(schema, levels, 0));
    deep.chain(shallow).find(fits).or_else(|| Some(outline(schema, 1, 0)))
}

/// `levels` counts the objects whose fields are shown.
fn outline(schema: &Value, levels: usize, description_bytes: usize) -> Value {
    let Value::Object(keywords) = schema else { return schema.clone() };
    let inner = |schema, levels| outline(schema, levels, description_bytes);
    let mut kept = Map::new();
    for (keyword, value) in keywords {
        let short = match (keyword.as_str(), value) {
            ("description", Value::String(text)) if description_bytes > 0 => clip(text, description_bytes).into(),
            ("properties" | "$defs" | "definitions", Value::Object(named)) if levels > 0 => {
                Value::Object(named.iter().map(|(name, field)| (name.clone(), inner(field, levels - 1))).collect())
            }
            ("allOf" | "anyOf" | "oneOf", Value::Array(list)) => list.iter().map(|one| inner(one, levels)).collect(),
            ("items", items) => inner(items, levels),
            ("additionalProperties", Value::Object(_)) if levels > 0 => inner(value, levels - 1),
            ("enum", Value::Array(choices)) if choices.len() <= MAX_CHOICES => value.clone(),
            ("required", _) if levels > 0 => value.clone(),
            ("type" | "const" | "format" | "default" | "$ref", _) => value.clone(),
            _ => continue,
        };
        kept.insert(keyword.clone(), short);
    }
    kept.into()
}
