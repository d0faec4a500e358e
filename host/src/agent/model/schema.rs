//! A tool's schema in the part of JSON Schema that every provider takes.
//!
//! This is only what a model is shown. The gate validates arguments against the tool's own schema, so a rule
//! that is left out here still holds.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};
use toolward_policy::text::clip;
use toolward_runtime::resolve_schema_reference;

type Fields = Map<String, Value>;

const MAX_DEPTH: usize = 16;
/// Past this many parts, references are no longer written out.
const MAX_EXPANDED_PARTS: usize = 2000;
const MAX_NOTE_BYTES: usize = 1000;
const CHOICES: [&str; 2] = ["anyOf", "oneOf"];

pub struct PortableSchema {
    pub properties: Fields,
    pub required: Vec<String>,
    pub additional_properties: Option<Value>,
    /// For the tool's description: what no provider takes at the top of a schema.
    pub note: Option<String>,
}

impl PortableSchema {
    pub fn of(schema: &Value) -> Self {
        let mut top = SchemaRewriter { root: schema, enclosing: vec![schema], parts: 0 }.rewrite(schema, 0);
        let additional_properties = top.shift_remove("additionalProperties");
        let conditions: Fields = ["anyOf", "oneOf", "allOf", "enum", "const"]
            .into_iter()
            .filter_map(|keyword| Some((keyword.to_owned(), without_descriptions(top.get(keyword)?))))
            .collect();
        let note = (!conditions.is_empty()).then(|| {
            format!("The arguments must also fit {}", clip(&Value::from(conditions).to_string(), MAX_NOTE_BYTES))
        });
        let (properties, required) = flatten(&top);
        Self { properties, required, additional_properties, note }
    }
}

struct SchemaRewriter<'a> {
    root: &'a Value,
    /// The schemas that references have led into, so that one which holds itself is written once.
    enclosing: Vec<&'a Value>,
    parts: usize,
}

impl<'a> SchemaRewriter<'a> {
    /// `true`, `false` and whatever lies too deep become the schema that allows anything.
    fn rewrite(&mut self, schema: &'a Value, depth: usize) -> Fields {
        let Some(fields) = schema.as_object().filter(|_| depth <= MAX_DEPTH) else { return Fields::new() };
        self.parts += 1;
        let mut rewritten = Fields::new();
        for (keyword, value) in fields {
            if let Some(value) = self.rewrite_keyword(keyword, value, fields, depth + 1) {
                let keyword = match keyword.as_str() {
                    "items" if value.is_array() => "prefixItems",
                    // Ollama knows only `anyOf`. The top of a schema is put into words, so it can stay exact.
                    "oneOf" if depth > 0 && !fields.contains_key("anyOf") => "anyOf",
                    keyword => keyword,
                };
                rewritten.insert(keyword.to_owned(), value);
            }
        }
        if let Some(pattern) = fields.get("pattern").and_then(Value::as_str).filter(|text| !is_portable_pattern(text)) {
            describe(&mut rewritten, &format!("It must match /{pattern}/."));
        }
        let is_array =
            |kind: &Value| kind == "array" || kind.as_array().is_some_and(|all| all.contains(&"array".into()));
        if rewritten.get("type").is_some_and(is_array) {
            rewritten.entry("items").or_insert(json!({}));
        }
        declare_required(&mut rewritten);
        match fields.get("$ref").and_then(Value::as_str) {
            Some(target) => with_reference(rewritten, self.follow(target, depth)),
            None => rewritten,
        }
    }

    /// `None` leaves the keyword out. Older drafts leave some of these unchecked, so each is checked here.
    fn rewrite_keyword(&mut self, keyword: &str, value: &'a Value, siblings: &Fields, depth: usize) -> Option<Value> {
        let is_kept = match (keyword, value) {
            ("properties", Value::Object(properties)) => {
                let allowed = properties.iter().filter(|(_, schema)| **schema != false);
                return Some(allowed.map(|(name, schema)| (name.clone(), self.rewrite(schema, depth))).collect());
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(schemas)) => {
                let schemas = schemas.iter().map(|schema| self.rewrite(schema, depth));
                return Some(schemas.collect()).filter(|all| *all != json!([]));
            }
            // Without the patterns, this would refuse the names that they allow.
            ("additionalProperties", _) if siblings.contains_key("patternProperties") => false,
            ("items" | "additionalProperties", Value::Object(_)) => return Some(self.rewrite(value, depth).into()),
            ("additionalProperties" | "uniqueItems" | "deprecated", _) => value.is_boolean(),
            ("type", _) => value.is_string() || value.is_array(),
            ("title" | "description" | "format", _) => value.is_string(),
            ("pattern", Value::String(pattern)) => is_portable_pattern(pattern),
            ("enum" | "examples", Value::Array(items)) => !items.is_empty(),
            ("required", Value::Array(names)) => names.iter().all(Value::is_string),
            ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf", _) => value.is_number(),
            ("minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties", _) => {
                value.is_u64()
            }
            ("const" | "default", _) => true,
            _ => false,
        };
        is_kept.then(|| value.clone())
    }

    /// Some providers refuse references, and Ollama drops them unseen, so each is written out in its place.
    fn follow(&mut self, target: &str, depth: usize) -> Fields {
        let Some(schema) = resolve_schema_reference(self.root, target) else { return Fields::new() };
        let holds_itself = self.enclosing.iter().any(|outer| std::ptr::eq(*outer, schema));
        if holds_itself || self.parts > MAX_EXPANDED_PARTS {
            let mut stub = Fields::new();
            if holds_itself {
                describe(&mut stub, "It has the shape of a value that encloses it.");
            }
            return stub;
        }
        self.enclosing.push(schema);
        let rewritten = self.rewrite(schema, depth);
        self.enclosing.pop();
        rewritten
    }
}

/// Servers compile patterns with engines of their own, and refuse look-around, classes such as `\p`, or no anchors.
fn is_portable_pattern(pattern: &str) -> bool {
    let is_anchored = pattern.starts_with('^') && pattern.ends_with('$');
    is_anchored && !["(?", "\\p", "\\P", "\\u", "\\0"].iter().any(|syntax| pattern.contains(syntax))
}

fn describe(schema: &mut Fields, sentence: &str) {
    let before = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let description = format!("{before} {sentence}").trim_start().to_owned();
    schema.insert("description".to_owned(), description.into());
}

/// A reference usually stands alone or with a description. Where both sides have rules, both must hold.
fn with_reference(own: Fields, mut referenced: Fields) -> Fields {
    let is_annotation = |keyword: &str| ["title", "description", "default", "examples"].contains(&keyword);
    let is_repeat =
        |(keyword, value): (&String, &Value)| is_annotation(keyword) || referenced.get(keyword) == Some(value);
    if referenced.keys().all(|keyword| is_annotation(keyword)) || own.iter().all(is_repeat) {
        referenced.extend(own);
        return referenced;
    }
    Fields::from_iter([("allOf".to_owned(), json!([own, referenced]))])
}

/// Gemini refuses a required name that is not among the properties.
fn declare_required(schema: &mut Fields) {
    for name in required_names(schema) {
        if let Value::Object(properties) = schema.entry("properties").or_insert(json!({})) {
            properties.entry(name).or_insert(json!({}));
        }
    }
}

fn required_names(schema: &Fields) -> Vec<String> {
    let names = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    names.filter_map(Value::as_str).map(str::to_owned).collect()
}

fn branches<'a>(schema: &'a Fields, keyword: &str) -> impl Iterator<Item = &'a Fields> {
    schema.get(keyword).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object)
}

/// Every property that the schema or one of its branches names, and those that are required whichever branch holds.
fn flatten(schema: &Fields) -> (Fields, Vec<String>) {
    let own =
        (schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default(), required_names(schema));
    let all_of = branches(schema, "allOf").map(flatten);
    let choices = CHOICES.into_iter().map(|keyword| flatten_choice(branches(schema, keyword).map(flatten).collect()));
    let (mut properties, mut required) = own;
    for (more_properties, more_required) in all_of.chain(choices) {
        for (name, property) in more_properties {
            let declared = properties.entry(name).or_insert(json!({}));
            if *declared == json!({}) {
                *declared = property;
            }
        }
        required.extend(more_required);
    }
    let mut seen = HashSet::new();
    required.retain(|name| seen.insert(name.clone()));
    (properties, required)
}

fn flatten_choice(branches: Vec<(Fields, Vec<String>)>) -> (Fields, Vec<String>) {
    let mut required = branches.first().map(|(_, required)| required.clone()).unwrap_or_default();
    let mut forms_by_name = BTreeMap::<String, Vec<Value>>::new();
    for (properties, branch_required) in branches {
        required.retain(|name| branch_required.contains(name));
        for (name, form) in properties {
            let forms = forms_by_name.entry(name).or_default();
            if !forms.contains(&form) {
                forms.push(form);
            }
        }
    }
    let join = |forms: Vec<Value>| match <[Value; 1]>::try_from(forms) {
        Ok([only]) => only,
        Err(several) => json!({"anyOf": several}),
    };
    (forms_by_name.into_iter().map(|(name, forms)| (name, join(forms))).collect(), required)
}

/// The properties carry the descriptions already.
fn without_descriptions(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_descriptions).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, field)| !(*key == "description" && field.is_string()));
            kept.map(|(key, field)| (key.clone(), without_descriptions(field))).collect()
        }
        other => other.clone(),
    }
}
