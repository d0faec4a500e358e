//! JSON Schemas that tools declare, and the messages for a value that does not fit.

use std::sync::OnceLock;

use jsonschema::{ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;
use toolward_policy::{did_you_mean, text::clip};

/// The most nodes that a schema may have once its references are followed.
const MAX_NODES: usize = 100_000;
const MAX_DEPTH: usize = 200;
const MAX_PROBLEMS: usize = 5;

#[derive(Clone, Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("with its references followed, it has over {MAX_NODES} parts or {MAX_DEPTH} levels")]
    TooLarge,
    #[error("the reference {0:.80?} is not a pointer to a part of the same schema")]
    UnresolvedReference(String),
    #[error("`$id` may only stand at the top of a schema")]
    NestedId,
    #[error("{0:.400}")]
    Invalid(String),
}

/// Why the gate could not validate values against this schema, if it could not.
pub fn check_schema(schema: &Value) -> Result<(), SchemaError> {
    Schema::default().compile(schema).map(drop)
}

/// The validator of one schema, compiled at first use, since most tools of a large catalog are never called.
/// Every method is given that same schema.
#[derive(Default)]
pub(crate) struct Schema(OnceLock<Result<Box<Validator>, SchemaError>>);

impl Schema {
    pub fn compile(&self, schema: &Value) -> Result<&Validator, SchemaError> {
        let compile = || {
            weigh(schema, schema, &mut Vec::new(), 0, &mut 0)?;
            let built = jsonschema::options().offline().build(schema).map(Box::new);
            built.map_err(|error| {
                SchemaError::Invalid(format!("{} at `{}`", clip(&error.to_string(), 200), error.instance_path()))
            })
        };
        self.0.get_or_init(compile).as_deref().map_err(Clone::clone)
    }

    pub fn accepts(&self, schema: &Value, value: &Value) -> bool {
        self.compile(schema).is_ok_and(|validator| validator.is_valid(value))
    }

    /// Which fields of `value` are wrong, and what was expected of each.
    pub fn problems(&self, schema: &Value, value: &Value) -> String {
        let errors: Vec<ValidationError<'_>> = match self.compile(schema) {
            Err(why) => return format!("the tool's schema is not valid: {why}"),
            // Listing every error of a huge value would take far more memory than the value.
            Ok(validator) if has_more_nodes(value, &mut 10_000) => {
                validator.validate(value).err().into_iter().collect()
            }
            Ok(validator) => validator.iter_errors(value).take(MAX_PROBLEMS).collect(),
        };
        errors.iter().map(|error| describe(schema, error)).collect::<Vec<_>>().join("; ")
    }
}

fn has_more_nodes(value: &Value, budget: &mut usize) -> bool {
    *budget = budget.saturating_sub(1);
    *budget == 0
        || match value {
            Value::Array(items) => items.iter().any(|item| has_more_nodes(item, budget)),
            Value::Object(fields) => fields.values().any(|field| has_more_nodes(field, budget)),
            _ => false,
        }
}

/// Validation runs on the host, where no fuel is counted, so references must not multiply the work.
fn weigh<'a>(
    root: &'a Value,
    node: &'a Value,
    followed: &mut Vec<&'a str>,
    depth: usize,
    nodes: &mut usize,
) -> Result<(), SchemaError> {
    *nodes += 1;
    if *nodes > MAX_NODES || depth > MAX_DEPTH {
        return Err(SchemaError::TooLarge);
    }
    let fields = match node {
        Value::Array(items) => return items.iter().try_for_each(|item| weigh(root, item, followed, depth + 1, nodes)),
        Value::Object(fields) => fields,
        _ => return Ok(()),
    };
    for (key, field) in fields {
        match (key.as_str(), field.as_str()) {
            ("$ref" | "$dynamicRef" | "$recursiveRef", Some(target)) if !followed.contains(&target) => {
                let unresolved = || SchemaError::UnresolvedReference(target.to_owned());
                let part = resolve(root, target).ok_or_else(unresolved)?;
                followed.push(target);
                weigh(root, part, followed, depth + 1, nodes)?;
                followed.pop();
            }
            ("$id", Some(_)) if depth > 0 && !std::ptr::eq(node, root) => {
                return Err(SchemaError::NestedId);
            }
            _ => weigh(root, field, followed, depth + 1, nodes)?,
        }
    }
    Ok(())
}

/// The part of `root` that a `$ref` points at.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

fn describe(schema: &Value, error: &ValidationError<'_>) -> String {
    let path = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
    let field = |name: &str| if path.is_empty() { format!("`{name:.80}`") } else { format!("`{path:.80}.{name:.80}`") };
    let owner = error.schema_path().as_str().rsplit_once('/').and_then(|(owner, _)| schema.pointer(owner));
    let properties = owner.and_then(|owner| owner.get("properties")).and_then(Value::as_object);
    match error.kind() {
        ValidationErrorKind::Required { property } => {
            let name = property.as_str().unwrap_or_default();
            let kind = properties.and_then(|fields| fields.get(name)?.get("type")?.as_str());
            format!("{} is required{}", field(name), kind.map(|kind| format!(" ({kind})")).unwrap_or_default())
        }
        ValidationErrorKind::AdditionalProperties { unexpected } => {
            let name = unexpected.first().map_or("", String::as_str);
            let hint = did_you_mean(name, properties.into_iter().flat_map(|fields| fields.keys().map(String::as_str)));
            format!("{} is not a known field.{hint}", field(name)).trim_end_matches('.').to_owned()
        }
        kind => {
            let found = error.instance().to_string();
            let found = if found.len() > 80 { format!("{found:.60}…") } else { found };
            let expected = match (kind, owner.and_then(|owner| owner.get(kind.keyword()))) {
                (ValidationErrorKind::Enum { options }, _) => format!("{found} is not one of {options}"),
                (ValidationErrorKind::AnyOf { .. } | ValidationErrorKind::OneOfNotValid { .. }, Some(choices)) => {
                    format!("{found} fits none of {choices}")
                }
                _ => error.masked_with(found).to_string(),
            };
            if path.is_empty() { format!("{expected:.600}") } else { format!("`{path:.80}`: {expected:.600}") }
        }
    }
}
