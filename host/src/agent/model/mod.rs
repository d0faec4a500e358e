//! The models that the loop can talk to: a server, or a script.

mod failure;
mod key;
mod prompted;
mod provider;
mod remote;
mod script;
mod transport;
mod wire;

pub use provider::{HOW_TO_CHOOSE, ModelEndpoint};
pub use remote::RemoteModel;
pub use script::ScriptedModel;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolward_runtime::{Tool, json};

use super::{conversation::Conversation, frontend::Frontend};

/// Deeper JSON could not be read back from a transcript, and the gate refuses it anyway.
pub const MAX_LEVELS: usize = 64;

pub enum LanguageModel {
    Script(ScriptedModel),
    Remote(Box<RemoteModel>),
}

/// A tool as the model is told of it.
pub struct OfferedTool<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub schema: &'a Value,
}

pub struct Prompt<'a> {
    pub system: &'a str,
    pub tools: &'a [OfferedTool<'a>],
    pub conversation: &'a Conversation,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelReply {
    pub text: String,
    pub calls: Vec<ModelCall>,
    pub stop: ReplyEnd,
    /// Sent and received, or an estimate if the server did not say.
    pub tokens: u64,
    /// Of those that were sent, the ones that the server read from its cache.
    pub cached_tokens: u64,
    /// The reply in the provider's own terms, with the reasoning that must go back unchanged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<rig_core::message::AssistantMessage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyEnd {
    #[default]
    Finished,
    /// The token limit ended it, so none of its calls may run.
    CutOff,
    /// The provider asks to be called again.
    Paused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    pub tool: String,
    pub arguments: Value,
    /// Why the call cannot be run. `arguments` is then what the model wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaw: Option<String>,
}

impl ModelCall {
    /// `written` is the text of the arguments, or of a whole call.
    fn is_unreadable(written: &str) -> bool {
        !json::parse(written).is_ok_and(|value| !json::nests_deeper(&value, MAX_LEVELS))
    }

    fn malformed(tool: &str, written: &str) -> Self {
        let flaw = "the call was not run, because its arguments are not one valid JSON object with each key once";
        Self { tool: tool.to_owned(), arguments: written.into(), flaw: Some(flaw.to_owned()) }
    }
}

#[derive(Debug)]
pub struct ModelError {
    pub message: String,
    /// The request did not fit the model's context window.
    pub is_too_long: bool,
}

impl From<String> for ModelError {
    fn from(message: String) -> Self {
        Self { message, is_too_long: false }
    }
}

impl LanguageModel {
    pub async fn reply(&self, prompt: &Prompt<'_>, frontend: &dyn Frontend) -> Result<ModelReply, ModelError> {
        match self {
            Self::Script(script) => Ok(script.reply(prompt.conversation)?),
            Self::Remote(remote) => remote.reply(prompt, frontend).await,
        }
    }

    /// How many tokens a request may hold.
    pub fn window(&self) -> u64 {
        match self {
            Self::Script(_) => provider::DEFAULT_WINDOW,
            Self::Remote(remote) => remote.window(),
        }
    }
}

impl<'a> OfferedTool<'a> {
    pub fn of(tool: &'a Tool) -> Self {
        Self { name: &tool.name, description: tool.description(), schema: tool.input_schema() }
    }

    pub fn size(&self) -> usize {
        self.name.len() + self.description.len() + json_size(self.schema)
    }
}

impl Prompt<'_> {
    fn size(&self) -> usize {
        self.system.len() + self.tools.iter().map(OfferedTool::size).sum::<usize>() + self.conversation.size()
    }
}

impl ModelReply {
    pub fn is_answer(&self) -> bool {
        self.calls.is_empty() && self.stop == ReplyEnd::Finished && !self.text.trim().is_empty()
    }

    pub fn size(&self) -> usize {
        self.text.len() + self.calls.iter().map(|call| call.tool.len() + json_size(&call.arguments)).sum::<usize>()
    }
}

/// About how long a value is as text, without writing it out.
fn json_size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 3,
        Value::Array(items) => 2 + items.iter().map(json_size).sum::<usize>(),
        Value::Object(fields) => {
            2 + fields.iter().map(|(name, field)| name.len() + 3 + json_size(field)).sum::<usize>()
        }
        _ => 6,
    }
}
