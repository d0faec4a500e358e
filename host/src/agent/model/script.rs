//! `script:FILE`: fixed turns in place of a model, for demos and tests.

use serde::Deserialize;
use serde_json::{Map, Value};
use toolward_policy::text::without_byte_order_mark;

use super::{FailureCause, ModelCall, ModelReply, RequestFailure};
use crate::agent::{conversation::Conversation, transcript::CallResult};

const EXAMPLE: &str =
    r#"[{"calls": [{"tool": "calculator", "arguments": {"expression": "6*7"}}]}, {"text": "{{result}}"}]"#;

pub struct ScriptedModel(Vec<ScriptedTurn>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedTurn {
    #[serde(default)]
    text: String,
    #[serde(default)]
    calls: Vec<ScriptedCall>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedCall {
    #[serde(alias = "name")]
    tool: String,
    #[serde(default = "no_arguments")]
    arguments: Value,
}

fn no_arguments() -> Value {
    Map::new().into()
}

#[derive(Debug, thiserror::Error)]
#[error("{0}. A script is a JSON array of turns, such as {EXAMPLE}")]
pub struct ScriptSyntaxError(#[from] serde_json::Error);

impl ScriptedModel {
    pub fn parse(text: &str) -> Result<Self, ScriptSyntaxError> {
        Ok(Self(serde_json::from_str(without_byte_order_mark(text))?))
    }

    /// The session's nth reply is the nth turn, so a resumed session goes on where it stopped.
    pub(super) fn reply(&self, conversation: &Conversation) -> Result<ModelReply, RequestFailure> {
        let ended = || format!("the script ended after {} turns, without an answer", self.0.len());
        let turn =
            self.0.get(conversation.replies()).ok_or_else(|| RequestFailure::new(ended(), FailureCause::Other))?;
        let last = conversation.last_result();
        let call = |call: &ScriptedCall| ModelCall {
            tool: call.tool.clone(),
            arguments: fill(&call.arguments, last),
            flaw: None,
        };
        Ok(ModelReply {
            text: fill_text(&turn.text, last),
            calls: turn.calls.iter().map(call).collect(),
            ..ModelReply::default()
        })
    }
}

fn fill(value: &Value, last: Option<&CallResult>) -> Value {
    match value {
        Value::String(text) => {
            let whole = text.strip_prefix("{{").and_then(|rest| look_up(rest.strip_suffix("}}")?, last?));
            whole.unwrap_or_else(|| fill_text(text, last).into())
        }
        Value::Array(items) => items.iter().map(|item| fill(item, last)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), fill(field, last))).collect(),
        other => other.clone(),
    }
}

/// A placeholder that names nothing stays as it was written.
fn fill_text(text: &str, last: Option<&CallResult>) -> String {
    let mut pieces = text.split("{{");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        filled += &match piece.split_once("}}").and_then(|(name, rest)| Some((look_up(name, last?)?, rest))) {
            Some((Value::String(value), rest)) => value + rest,
            Some((value, rest)) => format!("{value}{rest}"),
            None => format!("{{{{{piece}"),
        };
    }
    filled
}

fn look_up(name: &str, last: &CallResult) -> Option<Value> {
    if name == "result" {
        return Some(last.text.as_str().into());
    }
    let pointer = format!("/{}", name.strip_prefix("result.")?.replace('.', "/"));
    let structured = last.structured.clone().or_else(|| serde_json::from_str(&last.text).ok())?;
    structured.pointer(&pointer).cloned()
}
