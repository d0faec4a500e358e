//! `run`, `chat` and `sessions`.

mod chat;
mod editor;
mod flags;
mod report;
mod run;
mod screen;
mod sessions;

use std::{pin::pin, process::ExitCode};

use tokio_util::sync::CancellationToken;

use crate::{
    agent::{report::TaskReport, work::Agent},
    cli::Globals,
    terminal::StopSignals,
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

/// Lets the agent work until it ends or a signal comes. Running calls are then cancelled, and recorded.
async fn work_until_signal(agent: &mut Agent, signals: &mut StopSignals) -> anyhow::Result<TaskReport> {
    let interrupt = CancellationToken::new();
    let mut work = pin!(agent.work(&interrupt));
    loop {
        tokio::select! {
            report = &mut work => return report,
            () = signals.next() => interrupt.cancel(),
        }
    }
}
