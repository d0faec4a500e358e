//! How a call ended.

use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::{Content, FailureKind};

/// A result over this many bytes in all is a `limit`.
pub const MAX_RESULT_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Invalid,
    Failed,
    Limit,
    #[default]
    Denied,
    Pending,
    DryRun,
    Cancelled,
    /// It started, and then the host died.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Fuel,
    Memory,
    Time,
    Output,
    Disk,
}

/// The trap with which the host ends a call at one of its limits.
#[derive(Debug, thiserror::Error)]
#[error("the call exceeded its {0} limit")]
pub(crate) struct Exceeded(pub Limit);

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Status {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(text))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a call spent, with the calls that it made to other tools.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub fuel: u64,
    pub time: Duration,
    pub disk: u64,
    pub requests: u32,
}

/// One HTTP request of a call, sent or refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HttpRecord {
    pub method: String,
    /// As the tool asked for it, without the host's credentials.
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Why it was refused, or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub call_id: String,
    pub status: Status,
    /// For the model: the result, or what went wrong and what it can do next.
    pub content: Vec<Content>,
    pub structured: Option<Value>,
    pub limit: Option<Limit>,
    /// The approval that the call waits for, or spent.
    pub approval: Option<String>,
    /// Set when the tool itself reported the failure.
    pub failure: Option<FailureKind>,
    /// `allow`, `ask` or `deny`, if the call came as far as a decision.
    pub decision: Option<String>,
    pub rule: Option<String>,
    pub usage: Usage,
    pub cached: bool,
    /// For the operator, never the model: such as the lines that would grant what was missing.
    pub hints: Vec<String>,
    /// For the operator, never the model: what the tool logged or printed.
    pub logs: Vec<String>,
}

impl Outcome {
    pub fn saying(status: Status, message: impl Into<String>) -> Self {
        Self { status, content: vec![Content::Text(message.into())], ..Self::default() }
    }

    /// The content as plain text, or the structured result when there is no content.
    pub fn text(&self) -> String {
        let text_of = |content: &Content| match content {
            Content::Text(text) => text.clone(),
            Content::Blob { mime_type, data } => format!("[{mime_type}, {} bytes]", data.len()),
            Content::Other(block) => match block.pointer("/resource/text").and_then(Value::as_str) {
                Some(text) => text.to_owned(),
                None => block.to_string(),
            },
        };
        match (self.content.as_slice(), &self.structured) {
            ([], Some(structured)) => structured.to_string(),
            ([only], _) => text_of(only),
            (content, _) => content.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        }
    }
}
