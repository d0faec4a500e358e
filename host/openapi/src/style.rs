//! Writes a value in one of OpenAPI's parameter styles.

use openapiv3::{PathStyle, QueryStyle};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// `allowReserved` spares only the characters that cannot end a value or start another.
const ALL_BUT_HARMLESS: &AsciiSet =
    &ALL_BUT_UNRESERVED.remove(b':').remove(b'/').remove(b'?').remove(b'@').remove(b'!').remove(b'$').remove(b',');

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Escaping {
    Percent,
    SpareReserved,
    None,
}

impl Escaping {
    pub fn apply(self, text: &str) -> String {
        match self {
            Self::Percent => utf8_percent_encode(text, ALL_BUT_UNRESERVED).to_string(),
            Self::SpareReserved => utf8_percent_encode(text, ALL_BUT_HARMLESS).to_string(),
            Self::None => text.to_owned(),
        }
    }
}

/// A value with no quotes round it. One that has no plain form is JSON.
pub(crate) fn plain_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// The items of an array, an object's keys and values in turn, or a single value.
fn flattened(value: &Value, escaping: Escaping) -> Vec<String> {
    let escaped = |value| escaping.apply(&plain_text(value));
    match value {
        Value::Array(items) => items.iter().map(escaped).collect(),
        Value::Object(fields) => fields.iter().flat_map(|(key, field)| [escaping.apply(key), escaped(field)]).collect(),
        single => vec![escaped(single)],
    }
}

/// The value as it stands in a path or a header.
pub(crate) fn inline(style: &PathStyle, explode: bool, name: &str, value: &Value, escaping: Escaping) -> String {
    let name = escaping.apply(name);
    let parts = match value {
        Value::Object(fields) if explode => {
            let pair = |(key, field)| format!("{}={}", escaping.apply(key), escaping.apply(&plain_text(field)));
            fields.iter().map(|(key, field)| pair((key.as_str(), field))).collect()
        }
        _ => flattened(value, escaping),
    };
    match (style, explode) {
        (PathStyle::Simple, _) => parts.join(","),
        (PathStyle::Label, false) => format!(".{}", parts.join(",")),
        (PathStyle::Label, true) => format!(".{}", parts.join(".")),
        (PathStyle::Matrix, false) => format!(";{name}={}", parts.join(",")),
        (PathStyle::Matrix, true) if value.is_object() => format!(";{}", parts.join(";")),
        (PathStyle::Matrix, true) => parts.iter().map(|part| format!(";{name}={part}")).collect(),
    }
}

/// How a value becomes the `name=value` pairs of a query, a cookie or a form.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PairStyle {
    style: QueryStyle,
    explode: bool,
    allow_reserved: bool,
}

impl PairStyle {
    pub fn new(style: QueryStyle, explode: Option<bool>, allow_reserved: bool) -> Self {
        Self { explode: explode.unwrap_or(style == QueryStyle::Form), style, allow_reserved }
    }

    /// Whether an object's keys become names of their own.
    pub fn spreads_keys(&self) -> bool {
        self.explode && self.style != QueryStyle::DeepObject
    }

    /// The pairs, each escaped and joined by its `=`.
    pub fn encode(&self, name: &str, value: &Value) -> Vec<String> {
        let escaping = if self.allow_reserved { Escaping::SpareReserved } else { Escaping::Percent };
        let pairs = self.pairs(name, value, escaping);
        pairs.iter().map(|(name, text)| format!("{}={text}", Escaping::Percent.apply(name))).collect()
    }

    /// The pairs, of which only the values are escaped.
    pub fn pairs(&self, name: &str, value: &Value, escaping: Escaping) -> Vec<(String, String)> {
        let pair = |name: &str, value| (name.to_owned(), escaping.apply(&plain_text(value)));
        let separator = match self.style {
            QueryStyle::Form => ",".to_owned(),
            QueryStyle::SpaceDelimited => escaping.apply(" "),
            QueryStyle::PipeDelimited => escaping.apply("|"),
            QueryStyle::DeepObject => return bracketed(name, value, escaping),
        };
        match value {
            Value::Array(items) if self.explode => items.iter().map(|item| pair(name, item)).collect(),
            Value::Object(fields) if self.explode => fields.iter().map(|(key, field)| pair(key, field)).collect(),
            _ => vec![(name.to_owned(), flattened(value, escaping).join(&separator))],
        }
    }
}

/// `deepObject`. OpenAPI defines one level. The rest is as Stripe, Rails and PHP read it: `a[b][]=1&a[c][0][d]=2`.
fn bracketed(name: &str, value: &Value, escaping: Escaping) -> Vec<(String, String)> {
    let inner = |key: &str, value| bracketed(&format!("{name}[{key}]"), value, escaping);
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(key, field)| inner(key, field)).collect(),
        Value::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
            items.iter().enumerate().flat_map(|(index, item)| inner(&index.to_string(), item)).collect()
        }
        Value::Array(items) => items.iter().flat_map(|item| inner("", item)).collect(),
        single => vec![(name.to_owned(), escaping.apply(&plain_text(single)))],
    }
}
