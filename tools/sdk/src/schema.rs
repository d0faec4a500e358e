//! JSON Schemas in the plain form that every model reads: inline, and with nothing that a model cannot use.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Value, json};

pub(crate) fn of_arguments<T: JsonSchema>() -> String {
    let mut schema = derive::<T>(settings().for_deserialize());
    // Some providers refuse an object schema that has no `properties`.
    schema.ensure_object().entry("properties").or_insert_with(|| json!({}));
    schema.as_value().to_string()
}

pub(crate) fn of_result<T: JsonSchema>() -> String {
    derive::<T>(settings().for_serialize()).as_value().to_string()
}

fn settings() -> SchemaSettings {
    let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(tidy));
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    settings
}

fn derive<T: JsonSchema>(settings: SchemaSettings) -> Schema {
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.ensure_object().shift_remove("title");
    schema
}

fn tidy(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    let names_a_rust_type =
        |format: &str| format.trim_start_matches('u').starts_with("int") || matches!(format, "float" | "double");
    if schema.get("format").and_then(Value::as_str).is_some_and(names_a_rust_type) {
        schema.shift_remove("format");
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = unwrap_lines(description);
    }
}

/// Joins the lines that a doc comment's margin broke. Paragraphs, lists and indented lines stay.
pub(crate) fn unwrap_lines(text: &str) -> String {
    let mut joined = String::new();
    let mut in_paragraph = false;
    for line in text.trim().lines() {
        let is_prose = !line.is_empty() && !["- ", "* ", " "].iter().any(|mark| line.starts_with(mark));
        if !joined.is_empty() {
            joined.push(if in_paragraph && is_prose { ' ' } else { '\n' });
        }
        joined.push_str(line.trim_end());
        in_paragraph = !line.is_empty();
    }
    joined
}
