//! The command line. Results go to stdout, and everything else to stderr.

mod agent;
mod approvals;
mod audit;
mod authoring;
mod backup;
mod call;
mod changes;
mod demo;
mod exit;
mod explain;
mod flags;
mod init;
mod logging;
mod serve;
mod servers;
mod token;
mod tools;
mod undo;

use std::{path::PathBuf, process::ExitCode};

use clap::{Args, CommandFactory, Parser, Subcommand};
use toolward_policy::UserId;

use crate::{terminal, workspace::Workspace};

/// Runs an AI agent's tools in WebAssembly sandboxes, behind one gate.
#[derive(Parser)]
#[command(version, after_help = "Start with `toolward demo`, then `toolward init`.")]
pub struct Cli {
    #[command(flatten)]
    pub globals: Globals,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Options of every command")]
pub struct Globals {
    /// The workspace [default: the current folder if it is one, else your own]
    #[arg(long, global = true, env = "TOOLWARD_DIR")]
    pub dir: Option<PathBuf>,
    /// The user that calls are made as, or whose records are shown [default: your login name]
    #[arg(long, global = true, value_name = "NAME")]
    pub user: Option<UserId>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// How much is logged: error, warn, info or debug
    #[arg(long, global = true, env = "TOOLWARD_LOG", default_value = "warn", value_name = "LEVEL")]
    pub log: tracing::Level,
    /// The form of the log on stderr
    #[arg(long, global = true, env = "TOOLWARD_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    pub log_format: logging::Format,
}

impl Globals {
    pub fn workspace(&self) -> anyhow::Result<Workspace> {
        Workspace::open(self.dir.as_deref())
    }

    /// The ending that a printed command needs, so that it acts in this workspace and as this user when it is pasted.
    pub fn flags_to_repeat(&self) -> String {
        let mut flags = String::new();
        if let Some(dir) = &self.dir {
            let dir = dir.canonicalize().unwrap_or_else(|_| dir.clone());
            flags += &format!(" --dir {}", terminal::shell_word(&dir.to_string_lossy()));
        }
        let is_user_chosen = self.user.is_some() || std::env::var_os("TOOLWARD_USER").is_some();
        if let Some(user) = self.user().ok().filter(|_| is_user_chosen) {
            flags += &format!(" --user {}", terminal::shell_word(user.as_str()));
        }
        flags
    }

    /// `--user`, or else `TOOLWARD_USER`, or else the login name.
    pub fn user(&self) -> anyhow::Result<UserId> {
        match (&self.user, std::env::var("TOOLWARD_USER")) {
            (Some(user), _) => Ok(user.clone()),
            (None, Ok(name)) => name.parse(),
            (None, Err(_)) => std::env::var("USER").unwrap_or_default().parse().or_else(|_| "local".parse()),
        }
        .map_err(terminal::usage)
    }
}

#[derive(Subcommand)]
enum Command {
    /// Run a bundled scenario in a temporary workspace
    Demo(demo::Args),
    /// Write a starter workspace with the bundled tools
    Init(init::Args),
    /// Accept the configuration and the store of the workspace in this folder
    Trust(init::TrustArgs),
    /// List the tools with their risks and needs, and the files that did not load
    Tools,
    /// Make one call through the gate
    Call(call::Args),
    /// Say what the gate would decide about a call, and why, without running it
    Explain(explain::Args),
    #[command(flatten)]
    Agent(agent::Command),
    /// Offer the tools over MCP: on stdio, or over HTTP with the console
    Serve(serve::Args),
    #[command(flatten)]
    Approvals(approvals::Command),
    /// Show, verify or prune the audit
    Audit(audit::Args),
    /// Take back a session: restore its files, and run its compensations
    Undo(undo::Args),
    #[command(flatten)]
    Changes(changes::Command),
    #[command(flatten)]
    Backup(backup::Command),
    #[command(flatten)]
    Servers(servers::Command),
    /// Create, list and revoke bearer tokens
    #[command(subcommand)]
    Token(token::Command),
    #[command(flatten)]
    Authoring(authoring::Command),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    logging::start(&cli.globals);
    let runtime = match tokio::runtime::Builder::new_multi_thread().enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => return exit::report(&error.into()),
    };
    let code = runtime.block_on(cli.run()).unwrap_or_else(|error| exit::report(&error));
    // A thread may still be reading the terminal, and everything that matters is committed.
    runtime.shutdown_background();
    code
}

impl Cli {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let globals = &self.globals;
        match self.command {
            Command::Demo(args) => demo::run(globals, args).await,
            Command::Init(args) => init::init(globals, &args),
            Command::Trust(args) => init::trust(globals, &args),
            Command::Tools => tools::run(globals).await,
            Command::Call(args) => call::run(globals, args).await,
            Command::Explain(args) => explain::run(globals, args).await,
            Command::Agent(command) => command.run(globals).await,
            Command::Serve(args) => serve::run(globals, args).await,
            Command::Approvals(command) => command.run(globals).await,
            Command::Audit(args) => audit::run(globals, args).await,
            Command::Undo(args) => undo::run(globals, args).await,
            Command::Changes(command) => command.run(globals).await,
            Command::Backup(command) => command.run(globals).await,
            Command::Servers(command) => command.run(globals).await,
            Command::Token(command) => command.run(globals).await,
            Command::Authoring(command) => command.run(globals).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "toolward", &mut script);
                terminal::print(&String::from_utf8(script)?)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
