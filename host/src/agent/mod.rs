//! The agent loop: `run`, `chat` and `sessions`.
//!
//! `work.rs` is the loop, and `calls.rs` takes a reply's calls through the gate. Both act only by
//! adding entries to the transcript, from which `session.rs` derives all state, live or resumed.

mod calls;
mod chat;
mod conversation;
mod healing;
mod model;
mod person;
mod progress;
mod report;
mod run;
mod screen;
mod session;
mod sessions;
mod settings;
mod start;
mod transcript;
mod work;

use std::process::ExitCode;

use crate::cli::Globals;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give a model a task, and pass its calls through the gate until it answers
    Run(run::Args),
    /// Talk with a model that can use the tools
    Chat(settings::Options),
    /// List the sessions of `run` and `chat`, or show one's transcript
    Sessions(sessions::Args),
}

impl Command {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(args) => run::run(globals, args).await,
            Self::Chat(options) => chat::run(globals, options).await,
            Self::Sessions(args) => sessions::run(globals, args).await,
        }
    }
}
