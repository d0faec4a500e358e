//! `run`, `chat` and `sessions`.

mod chat;
mod flags;
mod run;
mod sessions;

use std::process::ExitCode;

use crate::{
    agent::{report::Report, transcript::RunStatus},
    cli::{Globals, exit},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give a model a task, and pass its calls through the gate until it answers
    Run(run::Args),
    /// Talk with a model that can use the tools
    Chat(flags::AgentFlags),
    /// List the sessions of `run` and `chat`, or show one's transcript
    Sessions(sessions::Args),
}

impl Command {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(args) => run::run(globals, args).await,
            Self::Chat(flags) => chat::run(globals, flags.into()).await,
            Self::Sessions(args) => sessions::run(globals, args).await,
        }
    }
}

fn exit_code(report: &Report) -> ExitCode {
    match report.status {
        RunStatus::Done => ExitCode::SUCCESS,
        RunStatus::Pending => exit::PENDING.into(),
        RunStatus::Budget | RunStatus::Failed => ExitCode::FAILURE,
    }
}
