//! The models that the loop can talk to: a server, or a script.

mod credentials;
mod endpoint;
mod facts;
mod failure;
mod names;
mod prompted;
mod providers;
mod remote;
mod retry;
mod schema;
mod script;
mod thinking;
mod tools;
mod transport;
mod wire;

pub use endpoint::ModelEndpoint;
pub use failure::{FailureCause, RequestFailure};
pub use providers::how_to_choose;
pub use remote::RemoteModel;
pub use script::ScriptedModel;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolward_runtime::{Digest, Tool, json};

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
    /// Sent and received, with cached ones at their cost; or an estimate if the server did not say.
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
    /// The server could not parse the model's call, and passed none of it on.
    UnreadableCall,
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
    /// Equal for calls of one tool with the same arguments, in any order.
    pub fn digest(&self) -> Digest {
        let mut arguments = self.arguments.clone();
        arguments.sort_all_objects();
        Digest::of_parts(&[&self.tool, &arguments.to_string()])
    }

    /// `written` is the text of the arguments, or of a whole call.
    fn is_unreadable(written: &str) -> bool {
        !json::parse(written).is_ok_and(|value| !json::nests_deeper(&value, MAX_LEVELS))
    }

    fn malformed(tool: &str, written: &str) -> Self {
        let flaw = "the call was not run, because its arguments are not one valid JSON object with each key once";
        Self { tool: tool.to_owned(), arguments: written.into(), flaw: Some(flaw.to_owned()) }
    }
}

impl LanguageModel {
    pub async fn reply(&self, prompt: &Prompt<'_>, frontend: &dyn Frontend) -> Result<ModelReply, RequestFailure> {
        match self {
            Self::Script(script) => script.reply(prompt.conversation),
            Self::Remote(remote) => remote.reply(prompt, frontend).await,
        }
    }

    pub fn reads_images(&self) -> bool {
        matches!(self, Self::Remote(remote) if remote.facts.reads_images)
    }

    /// How many tokens a request may hold.
    pub fn window(&self) -> u64 {
        match self {
            Self::Script(_) => facts::DEFAULT_WINDOW,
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
