//! An OpenAPI document, kept as plain JSON.
//!
//! A typed model of the whole would refuse every operation for a fault in one, and no crate's model takes the schemas
//! of both 3.0 and 3.1. So each part is typed only when an operation needs it.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use toolward_policy::text::start_of;

use crate::{DocumentError, OperationError};

const MAX_VERSION_BYTES: usize = 100;
const MAX_REFERENCES_IN_A_ROW: usize = 32;
/// The same as serde_json allows.
const MAX_YAML_DEPTH: usize = 128;
const MAX_YAML_NODES: usize = 20_000_000;

pub struct Document(pub(crate) Value);

impl Document {
    /// Reads JSON or YAML, whatever the file is called.
    pub fn parse(bytes: &[u8]) -> Result<Self, DocumentError> {
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
        if is_damaged {
            return Err(DocumentError::NotText);
        }
        let root = match text.trim_start().chars().next() {
            Some('{') => serde_json::from_str(&text)?,
            Some('<') | None => return Err(DocumentError::NoVersion),
            Some(_) => parse_yaml(&text)?,
        };
        // In YAML, `openapi: 3.0` is a number.
        let version = match root.get("openapi") {
            Some(Value::String(version)) => version.clone(),
            Some(version) => version.to_string(),
            None if root.get("swagger").is_some() => return Err(DocumentError::Swagger),
            None => return Err(DocumentError::NoVersion),
        };
        let mut numbers = version.split('.');
        if numbers.next() != Some("3") || !matches!(numbers.next(), None | Some("0" | "1")) {
            return Err(DocumentError::Version(version));
        }
        Ok(Self(root))
    }

    /// The API's own version, if it gives one.
    pub fn version(&self) -> &str {
        start_of(self.0.pointer("/info/version").and_then(Value::as_str).unwrap_or_default(), MAX_VERSION_BYTES)
    }

    /// The part of the document that a `$ref` names.
    pub(crate) fn look_up(&self, reference: &str) -> Result<&Value, OperationError> {
        let Some(pointer) = reference.strip_prefix('#') else {
            return Err(OperationError::OutsideReference(reference.to_owned()));
        };
        let found = self.0.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
        found.ok_or_else(|| OperationError::MissingReference(reference.to_owned()))
    }

    /// The part itself, or the one at the end of its `$ref`s.
    pub(crate) fn follow<'a>(&'a self, mut part: &'a Value) -> Result<&'a Value, OperationError> {
        let mut followed = 0;
        while let Some(reference) = text_at(part, "$ref") {
            followed += 1;
            if followed > MAX_REFERENCES_IN_A_ROW {
                return Err(OperationError::CircularReference(reference.to_owned()));
            }
            part = self.look_up(reference)?;
        }
        Ok(part)
    }
}

fn parse_yaml(text: &str) -> Result<Value, DocumentError> {
    // The library's own limits suit configuration files. Those on what aliases expand to stay.
    let budget = serde_saphyr::budget! {
        max_depth: MAX_YAML_DEPTH,
        max_nodes: MAX_YAML_NODES,
        max_events: 2 * MAX_YAML_NODES,
        max_total_scalar_bytes: usize::MAX,
        enforce_alias_anchor_ratio: false,
    };
    let options = serde_saphyr::options! {
        budget: budget,
        // As in JSON.
        duplicate_keys: serde_saphyr::options::DuplicateKeyPolicy::LastWins,
        // In `enum: [yes, no]` and `country: NO`, these are words.
        strict_booleans: true,
        with_snippet: false,
    };
    Ok(serde_saphyr::from_str_with_options(text, options).map_err(Box::new)?)
}

pub(crate) fn text_at<'a>(part: &'a Value, key: &str) -> Option<&'a str> {
    part.get(key)?.as_str()
}

pub(crate) fn is_set(part: &Value, key: &str) -> bool {
    part.get(key) == Some(&Value::Bool(true))
}

/// The items of a list that may be missing.
pub(crate) fn items_at<'a>(part: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    part.get(key).and_then(Value::as_array).into_iter().flatten()
}

/// The entries of an object that may be missing.
pub(crate) fn entries_at<'a>(part: &'a Value, key: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    part.get(key).and_then(Value::as_object).into_iter().flatten()
}
