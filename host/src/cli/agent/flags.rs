//! The flags of `run` and `chat`.

use std::path::PathBuf;

use clap::{ValueEnum, builder::PossibleValue};

use crate::{
    agent::{
        budget::BudgetLimit,
        settings::{AgentOptions, CallStyle},
    },
    cli::flags::{FolderFlags, NarrowingFlags},
};

#[derive(clap::Args, Default)]
pub struct AgentFlags {
    /// PROVIDER:NAME, with openai, openai-chat, anthropic, gemini, ollama or script [env: TOOLWARD_MODEL]
    #[arg(long, short)]
    model: Option<String>,
    /// The model's server, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// How the model makes calls
    #[arg(long, value_name = "HOW")]
    tool_calls: Option<CallStyle>,
    /// Add this to the system prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// Add this file's text to the system prompt
    #[arg(long, value_name = "FILE", conflicts_with = "system")]
    system_file: Option<PathBuf>,
    /// Go on with a stored session, with its model, folders and limits
    #[arg(long, value_name = "SESSION")]
    resume: Option<String>,
    /// Set a budget for this session: steps, calls, denials, tokens or time, as in steps=200 or time=2h
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',')]
    budget: Vec<BudgetLimit>,
    #[command(flatten)]
    folders: FolderFlags,
    #[command(flatten)]
    narrowing: NarrowingFlags,
}

impl From<AgentFlags> for AgentOptions {
    fn from(flags: AgentFlags) -> Self {
        Self {
            model: flags.model,
            base_url: flags.base_url,
            tool_calls: flags.tool_calls,
            system: flags.system,
            system_file: flags.system_file,
            resume: flags.resume,
            budget: flags.budget,
            folders: flags.folders.into(),
            narrowing: flags.narrowing.into(),
        }
    }
}

impl ValueEnum for CallStyle {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Native, Self::Prompt]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Native => PossibleValue::new("native").help("With the provider's function calling"),
            Self::Prompt => PossibleValue::new("prompt").help("As JSON in its text, for a model that has none"),
        })
    }
}
