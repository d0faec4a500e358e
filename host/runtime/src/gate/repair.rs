//! Mends the slips in arguments that have only one possible meaning.

use serde_json::{Map, Number, Value};

use super::arguments::MAX_LEVELS;
use crate::call::{json, schema::resolve};

/// Every integer up to this has a float of its own.
const EXACT_FLOATS: f64 = 9_007_199_254_740_992.0;

/// The schemas that may apply to one value, with references and combinators followed.
struct Shapes<'a> {
    root: &'a Value,
    schemas: Vec<&'a Map<String, Value>>,
}

impl<'a> Shapes<'a> {
    fn of(root: &'a Value, start: impl IntoIterator<Item = &'a Value>) -> Self {
        let (mut schemas, mut waiting) = (Vec::<&Map<String, Value>>::new(), Vec::from_iter(start));
        while let Some(schema) = waiting.pop() {
            let Value::Object(schema) = schema else { continue };
            if schemas.iter().any(|seen| std::ptr::eq(*seen, schema)) {
                continue;
            }
            schemas.push(schema);
            for (keyword, value) in schema {
                match (keyword.as_str(), value) {
                    ("$ref", Value::String(target)) => waiting.extend(resolve(root, target)),
                    ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => waiting.extend(branches),
                    _ => {}
                }
            }
        }
        Self { root, schemas }
    }

    fn allows(&self, kind: &str) -> bool {
        self.schemas.iter().filter_map(|schema| schema.get("type")).any(|declared| match declared {
            Value::Array(kinds) => kinds.iter().any(|declared| declared == kind),
            declared => declared == kind,
        })
    }

    fn inside(&self, pick: impl Fn(&'a Map<String, Value>) -> Option<&'a Value>) -> Self {
        Self::of(self.root, self.schemas.iter().copied().filter_map(pick))
    }

    fn declared_names(&self) -> impl Iterator<Item = &'a String> {
        self.schemas.iter().copied().filter_map(|schema| schema.get("properties")?.as_object()).flat_map(Map::keys)
    }

    fn read_string(&self, text: &str) -> Option<Value> {
        match text {
            _ if self.allows("string") => None,
            "true" | "false" if self.allows("boolean") => Some((text == "true").into()),
            "" if self.allows("object") => Some(Map::new().into()),
            _ if text.trim_start().starts_with('[') && self.allows("array") => read_json(text),
            _ if text.trim_start().starts_with('{') && self.allows("object") => read_json(text),
            "null" if self.allows("null") => Some(Value::Null),
            _ if self.allows("integer") || self.allows("number") => {
                let number: Number = text.parse().ok()?;
                (!number.is_f64() || text.bytes().filter(u8::is_ascii_digit).count() <= 15).then_some(number.into())
            }
            _ => None,
        }
    }
}

/// An array or an object that was written into a string, as small models and some servers' parsers do.
fn read_json(text: &str) -> Option<Value> {
    json::parse(text).ok().filter(|value| !json::has_reserved_key(value))
}

/// `convert_strings` is for arguments that do not fit as they are. Fails on what could be misread.
pub(super) fn repair(schema: &Value, arguments: &mut Value, convert_strings: bool) -> Result<(), String> {
    mend(&Shapes::of(schema, [schema]), arguments, "", MAX_LEVELS, convert_strings)
}

/// `levels` is how much deeper the value may nest.
fn mend(
    shapes: &Shapes<'_>,
    value: &mut Value,
    name: &str,
    levels: usize,
    convert_strings: bool,
) -> Result<(), String> {
    if shapes.schemas.is_empty() {
        return Ok(());
    }
    if let Some(meant) = value.as_str().filter(|_| convert_strings).and_then(|text| shapes.read_string(text))
        && !json::nests_deeper(&meant, levels)
    {
        *value = meant;
    }
    let levels = levels.saturating_sub(1);
    match value {
        Value::Number(number) if number.is_f64() && shapes.allows("integer") && !shapes.allows("number") => {
            let float = number.as_f64().unwrap_or(f64::NAN);
            if float.abs() >= EXACT_FLOATS {
                return Err(format!("`{name:.80}` cannot be read exactly: write it in plain digits, within 64 bits"));
            } else if float.fract() == 0.0 {
                *number = (float as i64).into();
            }
        }
        Value::Array(items) => {
            let rest = shapes.inside(|schema| schema.get("items"));
            let is_tuple = shapes.schemas.iter().any(|schema| schema.contains_key("prefixItems"));
            for (index, item) in items.iter_mut().enumerate() {
                let own = is_tuple.then(|| shapes.inside(|schema| schema.get("prefixItems")?.get(index)));
                mend(
                    own.as_ref().filter(|own| !own.schemas.is_empty()).unwrap_or(&rest),
                    item,
                    name,
                    levels,
                    convert_strings,
                )?;
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                if !shapes.declared_names().any(|declared| declared == key) {
                    refuse_look_alike(shapes, key)?;
                }
                if field.is_string() && !convert_strings {
                    continue;
                }
                let own = shapes.inside(|schema| {
                    schema.get("properties").and_then(|all| all.get(key)).or_else(|| schema.get("additionalProperties"))
                });
                mend(&own, field, key, levels, convert_strings)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Go's decoder, for one, reads `Amount` as `amount`, which no rule or `bind` would have seen.
fn refuse_look_alike(shapes: &Shapes<'_>, key: &str) -> Result<(), String> {
    fn folded(text: &str) -> impl Iterator<Item = char> {
        text.chars().flat_map(char::to_lowercase).flat_map(char::to_uppercase)
    }
    match shapes.declared_names().find(|declared| folded(declared).eq(folded(key))) {
        Some(declared) => Err(format!("`{key}` is not a known field. Did you mean `{declared}`?")),
        None => Ok(()),
    }
}
