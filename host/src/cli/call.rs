//! `toolward call`.

use std::{io::Read, process::ExitCode};

use anyhow::Context;
use serde_json::json;
use toolward_runtime::{Arguments, Caller, Content, Gate, JoinError, Outcome, Request, Status, Via};

use super::{
    Globals, exit,
    flags::{FolderFlags, NarrowingFlags},
};
use crate::{
    open_gate, terminal,
    terminal::{TerminalAsker, cancel_on_signal},
    workspace::Narrowing,
};

/// More than the gate takes, so that it is the gate that refuses and records.
const MAX_STDIN_BYTES: u64 = 17 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The tool
    pub name: String,
    /// Its arguments as a JSON object, or `-` to read them from stdin
    #[arg(value_name = "JSON")]
    pub arguments: Option<String>,
    /// The session of the call, which carries taint, `max_calls` and `undo`
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    #[command(flatten)]
    pub folders: FolderFlags,
    #[command(flatten)]
    pub narrowing: NarrowingFlags,
}

pub fn read_arguments(given: String) -> anyhow::Result<Arguments> {
    if given != "-" {
        return Ok(Arguments::Text(given));
    }
    let mut text = String::new();
    let read = std::io::stdin().take(MAX_STDIN_BYTES).read_to_string(&mut text);
    read.context("the arguments on stdin must be JSON in UTF-8, of at most 16 MiB")?;
    Ok(Arguments::Text(text))
}

pub async fn caller(gate: &Gate, globals: &Globals, session: Option<&str>) -> anyhow::Result<Caller> {
    Ok(match session {
        Some(session) => gate.caller(globals.user()?, session, Via::Command).await?,
        None => Caller::new(globals.user()?, Via::Command),
    })
}

pub async fn run(globals: &Globals, args: Args) -> anyhow::Result<ExitCode> {
    let arguments = read_arguments(args.arguments.unwrap_or_default())?;
    let scope = Narrowing::from(args.narrowing).scope()?;
    let gate = open_gate::for_call(&globals.workspace()?.with_folders(&args.folders.into())?, &args.name).await?;
    let (outcome, session) = match caller(&gate, globals, args.session.as_deref()).await.map_err(|e| e.downcast()) {
        Ok(caller) => {
            let caller = Caller { scope, attended: terminal::is_interactive(), ..caller };
            let request = Request { cancel: cancel_on_signal()?, ..Request::new(args.name, arguments) };
            (gate.call_asking(&caller, request, Some(&TerminalAsker)).await, Some(caller.session.to_string()))
        }
        Err(Ok(JoinError::Store(error))) => (error.into(), args.session),
        Err(Ok(error)) => return Err(error.into()),
        Err(Err(error)) => return Err(error),
    };
    let shown = show(globals, &outcome, session);
    gate.close().await;
    shown.map(|()| exit::of_status(outcome.status))
}

fn show(globals: &Globals, outcome: &Outcome, session: Option<String>) -> anyhow::Result<()> {
    let text = outcome.text();
    if globals.json {
        let is_rich = outcome.content.iter().any(|content| !matches!(content, Content::Text(_)));
        terminal::print_json(&json!({
            "status": outcome.status,
            "text": text,
            "structured": outcome.structured,
            "limit": outcome.limit,
            "approval": outcome.approval,
            "content": is_rich.then_some(&outcome.content),
            "rule": outcome.rule,
            "session": session,
            "call": outcome.call_id,
            "fuel": outcome.usage.fuel,
            "duration_us": outcome.usage.time.as_micros(),
        }))?;
    } else if matches!(outcome.status, Status::Ok | Status::DryRun) {
        terminal::print(&terminal::plain(&text))?;
    } else {
        terminal::say(&terminal::plain(&text));
    }
    terminal::say_details_with(outcome, &globals.flags_to_repeat());
    Ok(())
}
