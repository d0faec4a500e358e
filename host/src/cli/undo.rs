//! `toolward undo`.

use std::process::ExitCode;

use serde_json::json;
use toolward_runtime::{Caller, Request, Status};

use super::{Globals, exit, flags::FolderFlags};
use crate::{
    open_gate, terminal,
    terminal::{TerminalAsker, cancel_on_signal},
};

#[derive(clap::Args)]
pub struct Args {
    session: String,
    #[command(flatten)]
    folders: FolderFlags,
}

pub async fn run(globals: &Globals, args: Args) -> anyhow::Result<ExitCode> {
    let gate = open_gate::loaded(&globals.workspace()?.with_folders(&args.folders.into())?).await?;
    let plan = gate.compensations(&args.session).await?;
    if plan.is_empty() {
        let known = super::audit::has_session(gate.store(), &args.session).await?;
        if !known {
            return Err(terminal::usage(format!("there is no session {}; `toolward audit` shows them", args.session)));
        }
        terminal::say("Nothing to undo: that session changed nothing.");
    }
    let cancel = cancel_on_signal()?;
    let (mut report, mut waits, mut complete) = (Vec::new(), false, true);
    for step in plan {
        let (undone, status, approval, text) = match (step.earlier, step.request) {
            (Some(earlier), _) if earlier.status == Status::Ok => (true, "already_undone".into(), None, earlier.text()),
            (Some(earlier), _) => (
                false,
                earlier.status.to_string(),
                None,
                format!("it was tried once, and is not tried again: {}", earlier.text()),
            ),
            (None, Err(why)) => (false, "no_undo".into(), None, why),
            // Going on would take things back out of order.
            (None, Ok(_)) if waits => (false, "waiting".into(), None, "it waits for the step above".to_owned()),
            (None, Ok(request)) => {
                let caller = Caller { attended: terminal::is_interactive(), ..step.caller };
                let outcome = gate
                    .call_asking(&caller, Request { cancel: cancel.clone(), ..request }, Some(&TerminalAsker))
                    .await;
                terminal::say_details(&outcome);
                waits = outcome.status == Status::Pending;
                (outcome.status == Status::Ok, outcome.status.to_string(), outcome.approval.clone(), outcome.text())
            }
        };
        complete &= undone;
        let (tool, arguments) = (step.effect.tool, step.effect.arguments);
        if !globals.json {
            let verdict = if status == "already_undone" {
                "already undone"
            } else if undone {
                "undone"
            } else {
                "NOT undone"
            };
            let (arguments, text) = (terminal::one_line(arguments.get(), 80), terminal::one_line(&text, 300));
            terminal::print(&format!("{verdict}: {tool} {arguments}\n  {text}"))?;
        }
        report.push(json!({
            "call": step.effect.call, "tool": tool, "arguments": arguments,
            "undone": undone, "status": status, "approval": approval, "text": text,
        }));
    }
    gate.close().await;
    if globals.json {
        terminal::print_json(&report)?;
    }
    Ok(exit::of_status(if waits {
        Status::Pending
    } else if complete {
        Status::Ok
    } else {
        Status::Failed
    }))
}
