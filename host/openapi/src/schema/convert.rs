//! Rewrites the schemas of OpenAPI 3.0 and 3.1 as JSON Schema 2020-12.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value, json};

use super::{
    Argument, Detail, file_schema,
    survey::{HOLD_LIST, HOLD_NAMED, HOLD_ONE, count_references, is_binary, read_only_fields},
};
use crate::{
    Document, OperationError, SchemaObjection,
    document::{is_set, text_at},
    names::argument_name,
};

/// Each level is two of JSON, and a reader of JSON may stop at 128.
const MAX_LEVELS: usize = 40;

/// The keywords that are copied. Examples, extensions and the like would cost tokens, and check nothing.
const COPIED: [&str; 21] = [
    "type",
    "enum",
    "const",
    "format",
    "default",
    "deprecated",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "dependentRequired",
    "contentEncoding",
    "contentMediaType",
];
const ANNOTATIONS: [&str; 3] = ["description", "default", "deprecated"];

type Keywords = Map<String, Value>;

/// A schema that is used once is written in place, where a model reads it best. The others go under `$defs`.
/// A recursive one is always among those, since it also uses itself.
pub(super) struct Converter<'a> {
    document: &'a Document,
    detail: Detail,
    uses: HashMap<&'a str, usize>,
    /// Each reference that has a place under `$defs`, with its name there.
    definitions: Vec<(&'a str, String)>,
}

impl<'a> Converter<'a> {
    pub fn new(document: &'a Document, arguments: &[Argument<'a>], detail: Detail) -> Self {
        let roots = arguments.iter().map(|argument| argument.schema);
        let uses = count_references(document, roots, detail.referenced_parts);
        Self { document, detail, uses, definitions: Vec::new() }
    }

    pub fn convert_arguments(mut self, arguments: &[Argument<'a>]) -> Result<Value, OperationError> {
        let mut properties = Map::new();
        for argument in arguments {
            let mut schema = self.convert(argument.schema, 0)?;
            if let (Some(description), Value::Object(keywords)) = (argument.description, &mut schema) {
                keywords.insert("description".to_owned(), description.trim().into());
            }
            properties.insert(argument.name.clone(), schema);
        }
        let mut definitions = Map::new();
        while let Some((reference, name)) = self.definitions.get(definitions.len()).cloned() {
            definitions.insert(name, self.convert(self.document.look_up(reference)?, 0)?);
        }
        let required = arguments.iter().filter(|argument| argument.is_required).map(|argument| argument.name.as_str());
        let required: Vec<&str> = required.collect();

        let mut schema = Map::new();
        schema.insert("type".to_owned(), "object".into());
        schema.insert("properties".to_owned(), properties.into());
        if !required.is_empty() {
            schema.insert("required".to_owned(), required.into());
        }
        schema.insert("additionalProperties".to_owned(), false.into());
        if !definitions.is_empty() {
            schema.insert("$defs".to_owned(), definitions.into());
        }
        Ok(schema.into())
    }

    fn convert(&mut self, schema: &'a Value, level: usize) -> Result<Value, OperationError> {
        if level > MAX_LEVELS {
            return Err(SchemaObjection::TooLarge.into());
        }
        let Value::Object(source) = schema else { return Ok(schema.clone()) };
        let mut keywords = self.convert_keywords(schema, source, level)?;
        if self.detail.takes_files && is_binary(schema) {
            keywords.retain(|keyword, _| keyword == "description");
            add_schema(&mut keywords, file_schema());
        }
        if let Some(reference) = text_at(schema, "$ref") {
            add_schema(&mut keywords, self.convert_reference(reference, level)?);
        }
        make_bound_numeric(&mut keywords, "exclusiveMinimum", "minimum");
        make_bound_numeric(&mut keywords, "exclusiveMaximum", "maximum");
        if is_set(schema, "nullable") {
            allow_null(&mut keywords);
        }
        Ok(keywords.into())
    }

    fn convert_keywords(
        &mut self,
        schema: &'a Value,
        source: &'a Keywords,
        level: usize,
    ) -> Result<Keywords, OperationError> {
        let has_fields = source.contains_key("properties") || source.contains_key("required");
        let read_only = if has_fields { read_only_fields(self.document, schema) } else { BTreeSet::new() };
        let mut keywords = Map::new();
        for (keyword, value) in source {
            let keyword = match keyword.as_str() {
                // Real documents list choices that overlap, and leave it to a discriminator to tell them apart.
                "oneOf" if !source.contains_key("anyOf") => "anyOf",
                "items" if value.is_array() => "prefixItems",
                keyword => keyword,
            };
            let converted = match value {
                Value::Array(list) if list.is_empty() && keyword != "default" && keyword != "const" => continue,
                Value::Array(list) if HOLD_LIST.contains(&keyword) => {
                    list.iter().map(|inner| self.convert(inner, level + 1)).collect::<Result<_, _>>()?
                }
                Value::Object(named) if HOLD_NAMED.contains(&keyword) => {
                    let mut converted = Map::new();
                    for (name, inner) in named.iter().filter(|(name, _)| !read_only.contains(name.as_str())) {
                        converted.insert(name.clone(), self.convert(inner, level + 1)?);
                    }
                    converted.into()
                }
                _ if HOLD_ONE.contains(&keyword) => self.convert(value, level + 1)?,
                Value::Array(names) if keyword == "required" => {
                    let is_sent = |name: &&Value| !name.as_str().is_some_and(|name| read_only.contains(name));
                    names.iter().filter(is_sent).cloned().collect()
                }
                Value::String(text) if keyword == "description" => text.trim().into(),
                Value::String(_) if keyword == "pattern" && self.detail.keeps_patterns => value.clone(),
                _ if COPIED.contains(&keyword) => value.clone(),
                _ => continue,
            };
            keywords.insert(keyword.to_owned(), converted);
        }
        Ok(keywords)
    }

    fn convert_reference(&mut self, reference: &'a str, level: usize) -> Result<Value, OperationError> {
        let target = self.document.look_up(reference)?;
        let end = self.document.follow(target)?;
        match self.uses.get(reference) {
            None if text_at(end, "type") == Some("object") && !is_set(end, "nullable") => {
                Ok(json!({ "type": "object" }))
            }
            None => Ok(json!({})),
            Some(1) => self.convert(target, level + 1),
            Some(_) => Ok(json!({ "$ref": format!("#/$defs/{}", self.definition_name(reference)) })),
        }
    }

    fn definition_name(&mut self, reference: &'a str) -> String {
        if let Some((_, name)) = self.definitions.iter().find(|(known, _)| *known == reference) {
            return name.clone();
        }
        let mut name = argument_name(reference.rsplit('/').next().unwrap_or_default());
        while name.is_empty() || self.definitions.iter().any(|(_, taken)| *taken == name) {
            name.push_str(&self.definitions.len().to_string());
        }
        self.definitions.push((reference, name.clone()));
        name
    }
}

/// Makes a value fit `other` as well as `keywords`.
fn add_schema(keywords: &mut Keywords, other: Value) {
    match other {
        Value::Object(mut merged) if keywords.keys().all(|keyword| ANNOTATIONS.contains(&keyword.as_str())) => {
            merged.append(keywords);
            *keywords = merged;
        }
        other => {
            if let Value::Array(all) = keywords.entry("allOf").or_insert_with(|| json!([])) {
                all.push(other);
            }
        }
    }
}

/// In 3.0, `exclusiveMinimum` is a flag on `minimum`.
fn make_bound_numeric(keywords: &mut Keywords, exclusive: &str, inclusive: &str) {
    let Some(&Value::Bool(is_exclusive)) = keywords.get(exclusive) else { return };
    keywords.shift_remove(exclusive);
    if is_exclusive && let Some(bound) = keywords.shift_remove(inclusive) {
        keywords.insert(exclusive.to_owned(), bound);
    }
}

/// What 3.0 means by `nullable`.
fn allow_null(keywords: &mut Keywords) {
    if ["$ref", "allOf", "anyOf", "oneOf", "not", "const"].iter().any(|keyword| keywords.contains_key(*keyword)) {
        let description = keywords.shift_remove_entry("description");
        let choices = json!([std::mem::take(keywords), { "type": "null" }]);
        keywords.insert("anyOf".to_owned(), choices);
        keywords.extend(description);
        return;
    }
    if let Some(kind) = keywords.get_mut("type").filter(|kind| kind.is_string() && *kind != "null") {
        *kind = json!([kind.take(), "null"]);
    }
    if let Some(Value::Array(choices)) = keywords.get_mut("enum")
        && !choices.contains(&Value::Null)
    {
        choices.push(Value::Null);
    }
}
