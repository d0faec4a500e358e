//! What a caller asks for.

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::call::ProgressSink;

#[derive(Clone, Debug)]
pub enum Arguments {
    /// As a model or a person wrote them.
    Text(String),
    Json(Value),
}

#[derive(Clone)]
pub struct Request {
    pub tool: String,
    pub arguments: Arguments,
    /// Names the call within its session. A call that can change something starts at most once
    /// under one key: a repeat gets the first outcome, or `unknown`.
    pub key: Option<String>,
    /// The approval that this call resumes. It runs on that approval, or not at all.
    pub approval: Option<String>,
    /// The id of the suspended call that this one takes up, or not at all.
    pub continues: Option<String>,
    pub cancel: CancellationToken,
    pub progress: Option<ProgressSink>,
}

impl Request {
    pub fn new(tool: impl Into<String>, arguments: Arguments) -> Self {
        Self {
            tool: tool.into(),
            arguments,
            key: None,
            approval: None,
            continues: None,
            cancel: CancellationToken::new(),
            progress: None,
        }
    }
}
