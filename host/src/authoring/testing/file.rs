//! A file of calls, with what is expected of each. Unknown keys are errors, since a mistyped one would check nothing.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;
use toml::Spanned;
use toolward_policy::{DecisionKind, UserId};
use toolward_runtime::Status;
use url::Url;

use crate::{terminal::usage, workspace::read_text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestFile {
    /// Values for the configuration's `${NAME}`.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Files that are there at the start, by their paths from the workspace.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    #[serde(default)]
    pub http: Vec<CannedAnswer>,
    #[serde(default)]
    pub calls: Vec<Spanned<TestCall>>,
    #[serde(skip)]
    text: String,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CannedAnswer {
    /// It may end in `*`.
    #[serde(deserialize_with = "url")]
    pub url: String,
    /// Any, if it is absent.
    pub method: Option<String>,
    pub status: Option<u16>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Text is sent as it is, and anything else as JSON.
    #[serde(default, deserialize_with = "json")]
    pub body: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestCall {
    pub name: Option<String>,
    pub tool: String,
    /// A table, or JSON in a string.
    #[serde(default, deserialize_with = "json")]
    pub arguments: Option<Value>,
    pub user: Option<UserId>,
    #[serde(default)]
    pub groups: Vec<String>,
    pub session: Option<String>,
    #[serde(default)]
    pub tainted: bool,
    #[serde(default)]
    pub approved_by: Vec<UserId>,

    pub decision: Option<DecisionKind>,
    pub rule: Option<String>,
    pub status: Option<Status>,
    pub text: Option<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub contains: Vec<String>,
    #[serde(default, deserialize_with = "json")]
    pub structured: Option<Value>,
    pub requests: Option<Vec<String>>,
    #[serde(default)]
    pub files: BTreeMap<String, String>,
}

impl TestFile {
    pub fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Err(usage(format!(
                "there is no {}. Write one like this:\n\n  [[calls]]\n  tool = \"calculator\"\n  \
                 arguments = {{ expression = \"6 * 7\" }}\n  decision = \"allow\"\n  text = \"42\"",
                path.display()
            )));
        }
        // The line ends of a text in triple quotes must not depend on the editor that saved the file.
        let text = read_text(path)?.replace("\r\n", "\n");
        let file: Self = toml::from_str(&text).map_err(|error| usage(format!("{}: {error}", path.display())))?;
        if file.calls.is_empty() {
            return Err(usage(format!("{} has no [[calls]], so it tests nothing", path.display())));
        }
        Ok(Self { text, ..file })
    }

    pub fn line_of(&self, call: &Spanned<TestCall>) -> usize {
        self.text.get(..call.span().start).unwrap_or_default().matches('\n').count() + 1
    }
}

/// Spelt as the gateway spells it.
fn url<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    Url::parse(&text).map(String::from).map_err(|error| D::Error::custom(format!("this is not a URL: {error}")))
}

fn json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    toml::Value::deserialize(deserializer).map(as_json).map(Some)
}

/// JSON has no dates, so one that is written without quotes is text too.
fn as_json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(as_json).collect(),
        toml::Value::Table(fields) => fields.into_iter().map(|(key, field)| (key, as_json(field))).collect(),
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a text, or a list of texts")]
    enum Texts {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Texts::deserialize(deserializer)? {
        Texts::One(text) => vec![text],
        Texts::Many(texts) => texts,
    })
}
