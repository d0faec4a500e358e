//! The providers. Whatever is peculiar to one of them is in its own file.

mod anthropic;
mod gemini;
mod ollama;
mod openai;

pub use ollama::GrowingContext;
use rig_core::{DynModel, operation::Completion};
use serde_json::Value;
use toolward_policy::config;

use super::{facts::ModelFacts, names::NameRules, transport::ModelTransport};

pub static PROVIDERS: [ModelProvider; 5] =
    [openai::RESPONSES, anthropic::MESSAGES, gemini::GENERATE_CONTENT, ollama::NATIVE_CHAT, openai::CHAT_COMPLETIONS];

pub struct ModelProvider {
    /// As it stands before the colon of `PROVIDER:NAME`.
    pub name: &'static str,
    /// A current model, for help texts.
    pub suggested_model: &'static str,
    /// What a new user must have for it.
    pub needs: &'static str,
    pub key_variables: &'static [&'static str],
    pub url_variable: &'static str,
    pub url: &'static str,
    /// Set for a server on the user's own machine, which needs no key and whose address may be a bare host.
    pub local_port: Option<u16>,
    pub names: NameRules,
    pub connect: fn(ConnectionRequest<'_>) -> ModelConnection,
}

pub struct ConnectionRequest<'a> {
    /// Without a closing slash.
    pub url: &'a str,
    pub key: &'a str,
    pub model: &'a str,
    pub facts: &'a ModelFacts,
    pub config: &'a config::Model,
    pub http: ModelTransport,
}

pub struct ModelConnection {
    pub model: DynModel<Completion>,
    /// An object of the fields that every request needs, besides those that the library writes.
    pub fields: Value,
    /// For a server that must be told how much context to make room for.
    pub context: Option<GrowingContext>,
}

pub fn how_to_choose() -> String {
    let line = |provider: &ModelProvider| {
        format!("  {:<30}{}\n", format!("{}:{}", provider.name, provider.suggested_model), provider.needs)
    };
    format!(
        "Choose one with --model, with TOOLWARD_MODEL, or with `name` under [model] in toolward.toml:\n{}\
         To see the loop without a model, run `toolward demo`.",
        PROVIDERS.iter().map(line).collect::<String>()
    )
}
