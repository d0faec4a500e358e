//! Errors that point at a line of the configuration.

use std::{fmt, ops::Range, sync::Arc};

use toml::de::{DeTable, DeValue};

use crate::did_you_mean;

#[derive(Clone, Debug)]
pub struct ConfigError {
    pub message: String,
    /// The line's number, from one, and its text.
    pub line: Option<(usize, String)>,
}

impl ConfigError {
    fn new(message: String, span: Option<Range<usize>>, source: &str) -> Self {
        let line = span.and_then(|span| {
            let index = source.get(..span.start)?.matches('\n').count();
            Some((index + 1, source.lines().nth(index)?.trim().to_owned()))
        });
        Self { message, line }
    }

    pub(super) fn from_toml(error: &toml::de::Error, source: &str) -> Self {
        let mut message = error.message().replacen("unknown field", "unknown key", 1);
        if message.starts_with("unknown ") {
            // Serde quotes the wrong name first, then each right one.
            let mut quoted = message.split('`').skip(1).step_by(2);
            let hint = quoted.next().map(|wrong| did_you_mean(wrong, quoted)).unwrap_or_default();
            message = format!("{message}.{hint}");
        }
        Self::new(message, error.span(), source)
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((number, text)) = &self.line else {
            return write!(f, "toolward.toml: {}", self.message);
        };
        write!(f, "toolward.toml:{number}: {}", self.message)?;
        // A credential may be written in place, and errors end up in logs.
        let lowered = text.to_lowercase();
        let sensitive = ["headers", "query", "auth", "password", "store", "webhook", "env", "token", "key"];
        if text.contains('=') && sensitive.iter().any(|word| lowered.contains(word)) {
            return Ok(());
        }
        write!(f, "\n  {number} | {text}")
    }
}

impl std::error::Error for ConfigError {}

/// An error that knows its key, but not yet its line.
pub(super) struct Mistake {
    key: Vec<String>,
    message: String,
}

impl Mistake {
    pub fn new(key: &[&str], message: impl Into<String>) -> Self {
        Self { key: key.iter().map(ToString::to_string).collect(), message: message.into() }
    }

    pub fn locate(self, source: &Arc<str>) -> ConfigError {
        let span = DeTable::parse(source).ok().and_then(|root| span_of(&DeValue::Table(root.into_inner()), &self.key));
        ConfigError::new(self.message, span, source)
    }
}

/// The span of the deepest part of `key` that the file has.
fn span_of(value: &DeValue<'_>, key: &[String]) -> Option<Range<usize>> {
    let (first, rest) = key.split_first()?;
    let child = match value {
        DeValue::Array(_) => value.get(first.parse::<usize>().ok()?),
        _ => value.get(first.as_str()),
    }?;
    span_of(child.get_ref(), rest).or(Some(child.span()))
}

impl From<String> for Mistake {
    fn from(message: String) -> Self {
        Self::new(&[], message)
    }
}

/// Puts an error under a key, as it travels outwards.
pub(super) trait At<T> {
    fn at(self, key: &[&str]) -> Result<T, Mistake>;
}

impl<T, E: Into<Mistake>> At<T> for Result<T, E> {
    fn at(self, key: &[&str]) -> Result<T, Mistake> {
        self.map_err(|error| {
            let mut mistake = error.into();
            mistake.key.splice(0..0, key.iter().map(ToString::to_string));
            mistake
        })
    }
}

/// Fails at `key` unless `holds`.
pub(super) fn require(holds: bool, key: &str, message: &str) -> Result<(), Mistake> {
    if holds { Ok(()) } else { Err(Mistake::new(&[key], message)) }
}
