//! The models that the loop can talk to: a server, or a script.

mod key;
mod prompted;
mod provider;
mod remote;
mod script;
mod transport;
mod trouble;
mod wire;

use std::time::Duration;

pub use provider::{Endpoint, HOW_TO_CHOOSE};
pub use remote::Remote;
pub use script::Script;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolward_runtime::{Tool, json};

use super::conversation::Conversation;

/// Deeper JSON could not be read back from a transcript, and the gate refuses it anyway.
pub const MAX_LEVELS: usize = 64;

pub enum Model {
    Script(Script),
    Remote(Box<Remote>),
}

/// A tool as the model is told of it.
pub struct Offer<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub schema: &'a Value,
}

pub struct Prompt<'a> {
    pub system: &'a str,
    pub tools: &'a [Offer<'a>],
    pub conversation: &'a Conversation,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub stop: Stop,
    /// Sent and received, or an estimate if the server did not say.
    pub tokens: u64,
    /// The reply in the provider's own terms, with the reasoning that must go back unchanged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<rig_core::message::AssistantMessage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    Finished,
    /// The token limit ended it, so none of its calls may run.
    CutOff,
    /// The provider asks to be called again.
    Paused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    /// Why the call cannot be run. `arguments` is then what the model wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaw: Option<String>,
}

impl Call {
    /// `written` is the text of the arguments, or of a whole call.
    fn is_unreadable(written: &str) -> bool {
        !json::parse(written).is_ok_and(|value| !json::nests_deeper(&value, MAX_LEVELS))
    }

    fn malformed(tool: &str, written: &str) -> Self {
        let flaw = "the call was not run, because its arguments are not one valid JSON object with each key once";
        Self { tool: tool.to_owned(), arguments: written.into(), flaw: Some(flaw.to_owned()) }
    }
}

/// What happens while a reply is awaited.
pub enum Event<'a> {
    Text(&'a str),
    /// The text so far is void, and the request will be sent again.
    Retry {
        cause: &'a str,
        wait: Duration,
    },
}

#[derive(Debug)]
pub struct ModelError {
    pub message: String,
    /// The request did not fit the model's context window.
    pub too_long: bool,
}

impl From<String> for ModelError {
    fn from(message: String) -> Self {
        Self { message, too_long: false }
    }
}

impl Model {
    pub async fn reply(&self, prompt: &Prompt<'_>, notify: &mut impl FnMut(Event<'_>)) -> Result<Reply, ModelError> {
        match self {
            Self::Script(script) => Ok(script.reply(prompt.conversation)?),
            Self::Remote(remote) => remote.reply(prompt, notify).await,
        }
    }

    /// How many tokens a request may hold.
    pub fn window(&self) -> u64 {
        match self {
            Self::Script(_) => provider::USUAL_WINDOW,
            Self::Remote(remote) => remote.window(),
        }
    }
}

impl<'a> Offer<'a> {
    pub fn of(tool: &'a Tool) -> Self {
        Self { name: &tool.name, description: tool.description(), schema: tool.input_schema() }
    }

    pub fn size(&self) -> usize {
        self.name.len() + self.description.len() + json_size(self.schema)
    }
}

impl Prompt<'_> {
    fn size(&self) -> usize {
        self.system.len() + self.tools.iter().map(Offer::size).sum::<usize>() + self.conversation.size()
    }
}

impl Reply {
    pub fn is_answer(&self) -> bool {
        self.calls.is_empty() && self.stop == Stop::Finished && !self.text.trim().is_empty()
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
