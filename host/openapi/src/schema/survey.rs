//! Questions about a document's schemas that take following their references.

use std::collections::{BTreeSet, HashMap, VecDeque};

use serde_json::Value;

use crate::{
    Document,
    document::{entries_at, is_set, items_at, text_at},
};

/// The keywords that hold one schema, a list of them, and one for each name.
pub(super) const HOLD_ONE: [&str; 9] = [
    "items",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "contains",
    "not",
    "if",
    "then",
    "else",
];
pub(super) const HOLD_LIST: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
pub(super) const HOLD_NAMED: [&str; 3] = ["properties", "patternProperties", "dependentSchemas"];

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const MAX_COMBINED: usize = 64;

/// The references that are followed from `roots` within `max_parts`, each with how often it is used.
pub(super) fn count_references<'a>(
    document: &'a Document,
    roots: impl Iterator<Item = &'a Value>,
    max_parts: usize,
) -> HashMap<&'a str, usize> {
    let mut uses = HashMap::new();
    let mut waiting = VecDeque::new();
    for root in roots {
        scan(root, &mut uses, &mut waiting);
    }
    let mut parts = 0;
    while parts < max_parts
        && let Some(reference) = waiting.pop_front()
    {
        // A bad reference is reported if the conversion comes to it.
        parts += document.look_up(reference).map_or(0, |target| scan(target, &mut uses, &mut waiting));
    }
    for reference in waiting {
        uses.remove(reference);
    }
    uses
}

/// Notes the references in one schema, and returns how many schemas it is made of.
fn scan<'a>(schema: &'a Value, uses: &mut HashMap<&'a str, usize>, waiting: &mut VecDeque<&'a str>) -> usize {
    if let Some(reference) = text_at(schema, "$ref") {
        let count = uses.entry(reference).or_default();
        *count += 1;
        if *count == 1 {
            waiting.push_back(reference);
        }
    }
    let mut parts = 1;
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let inner: Vec<&Value> = match value {
            Value::Array(list) if HOLD_LIST.contains(&keyword.as_str()) || keyword == "items" => list.iter().collect(),
            Value::Object(named) if HOLD_NAMED.contains(&keyword.as_str()) => named.values().collect(),
            _ if HOLD_ONE.contains(&keyword.as_str()) => vec![value],
            _ => continue,
        };
        parts += inner.into_iter().map(|schema| scan(schema, uses, waiting)).sum::<usize>();
    }
    parts
}

/// The schema, with those that it refers to or combines by these keywords.
fn combined<'a>(document: &'a Document, schema: &'a Value, keywords: &[&str]) -> Vec<&'a Value> {
    let mut found = vec![schema];
    let mut next = 0;
    while let Some(&schema) = found.get(next).filter(|_| next < MAX_COMBINED) {
        found.extend(text_at(schema, "$ref").and_then(|reference| document.look_up(reference).ok()));
        found.extend(keywords.iter().flat_map(|keyword| items_at(schema, keyword)));
        next += 1;
    }
    found
}

/// The fields that only a response has.
pub(super) fn read_only_fields<'a>(document: &'a Document, schema: &'a Value) -> BTreeSet<&'a str> {
    let is_read_only = |field| combined(document, field, &["allOf"]).iter().any(|part| is_set(part, "readOnly"));
    let fields = combined(document, schema, &["allOf"]).into_iter().flat_map(|part| entries_at(part, "properties"));
    fields.filter(|(_, field)| is_read_only(field)).map(|(name, _)| name.as_str()).collect()
}

/// Whether a schema itself stands for raw bytes, as 3.0, 3.1 or a converted Swagger document says it.
pub(super) fn is_binary(schema: &Value) -> bool {
    let is_raw = schema.get("contentMediaType").is_some() && schema.get("contentEncoding").is_none();
    is_raw || text_at(schema, "format") == Some("binary") || text_at(schema, "type") == Some("file")
}

/// The fields of a form that hold a file, or a list of them.
pub(crate) fn file_fields(document: &Document, form: &Value) -> BTreeSet<String> {
    let parts = |schema| combined(document, schema, &COMBINATORS).into_iter();
    let is_file = |schema| parts(schema).any(is_binary);
    let holds_files = |field| is_file(field) || parts(field).filter_map(|part| part.get("items")).any(is_file);
    let fields = parts(form).flat_map(|part| entries_at(part, "properties"));
    fields.filter(|(_, field)| holds_files(field)).map(|(name, _)| name.clone()).collect()
}
