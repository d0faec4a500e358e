//! `toolward undo`.

use std::{path::PathBuf, process::ExitCode};

use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use toolward_runtime::{
    Caller, Compensation, Gate, Request, Status,
    changes::{ChangeKind, ChangeState, LeftBecause, Restored},
    store::audit::AuditEntry,
};

use super::{Globals, changes::require_session, exit, flags::FolderFlags};
use crate::{
    open_gate, terminal,
    terminal::{TerminalAsker, cancel_on_signal},
};

#[derive(clap::Args)]
pub struct Args {
    session: String,
    /// Take back only this call, by its id in `toolward audit --json`
    #[arg(long, value_name = "ID")]
    call: Option<String>,
    #[command(flatten)]
    folders: FolderFlags,
}

/// Each line is printed as it is known, unless the whole is wanted as JSON.
struct UndoReport {
    is_json: bool,
    flags_to_repeat: String,
    lines: Vec<Value>,
    is_complete: bool,
    /// A compensation waits for a yes. Going on would take things back out of order.
    waits: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum StepStatus {
    AlreadyUndone,
    NoUndo,
    Waiting,
    #[serde(untagged)]
    Ended(Status),
}

impl UndoReport {
    fn add(&mut self, line: Value, words: &str) -> anyhow::Result<()> {
        self.lines.push(line);
        if !self.is_json {
            terminal::print(words)?;
        }
        Ok(())
    }

    async fn compensate(&mut self, gate: &Gate, step: Compensation, cancel: &CancellationToken) -> anyhow::Result<()> {
        let mut approval = None;
        let (status, text) = match (step.earlier, step.request) {
            (Some(earlier), _) if earlier.status == Status::Ok => (StepStatus::AlreadyUndone, earlier.text()),
            (Some(earlier), _) => {
                let text = format!("it was tried once, and is not tried again: {}", earlier.text());
                (StepStatus::Ended(earlier.status), text)
            }
            (None, Err(why)) => (StepStatus::NoUndo, why),
            (None, Ok(_)) if self.waits => (StepStatus::Waiting, "it waits for the step above".to_owned()),
            (None, Ok(request)) => {
                let caller = Caller { attended: terminal::is_interactive(), ..step.caller };
                let request = Request { cancel: cancel.clone(), ..request };
                let outcome = gate.call_asking(&caller, request, Some(&TerminalAsker)).await;
                terminal::say_details_with(&outcome, &self.flags_to_repeat);
                self.waits = outcome.status == Status::Pending;
                approval.clone_from(&outcome.approval);
                (StepStatus::Ended(outcome.status), outcome.text())
            }
        };
        let (undone, verdict) = match status {
            StepStatus::AlreadyUndone => (true, "already undone"),
            StepStatus::Ended(Status::Ok) => (true, "undone"),
            _ => (false, "NOT undone"),
        };
        self.is_complete &= undone;
        let effect = step.effect;
        let arguments = terminal::one_line(effect.arguments.get(), 80);
        let line = json!({
            "call": effect.call, "tool": effect.tool, "arguments": effect.arguments,
            "undone": undone, "status": status, "approval": approval, "text": text,
        });
        self.add(line, &format!("{verdict}: {} {arguments}\n  {}", effect.tool, terminal::one_line(&text, 300)))
    }

    fn add_files(&mut self, restored: Restored) -> anyhow::Result<()> {
        let shown = |path: &PathBuf| terminal::one_line(&path.to_string_lossy(), 4096);
        for change in restored.undone.changed_paths() {
            let path = shown(&change.path);
            let words = match (change.kind, &change.from) {
                (_, Some(from)) => format!("moved back: {path} to {}", shown(from)),
                (ChangeKind::Created, _) => format!("removed: {path}"),
                _ => format!("restored: {path}"),
            };
            self.add(json!({"path": change.path, "kind": change.kind, "undone": true, "status": "ok"}), &words)?;
        }
        for (path, why) in restored.left {
            let text = match why {
                LeftBecause::ChangedSince => "it has changed since, and is left as it is",
                LeftBecause::NotKept => "its old bytes are not kept here, or no longer",
                LeftBecause::DependsOnAnother => "it belongs with another path that is left",
            };
            self.is_complete = false;
            let line = json!({"path": path, "undone": false, "status": why, "text": text});
            self.add(line, &format!("NOT undone: {}\n  {text}", shown(&path)))?;
        }
        Ok(())
    }
}

pub async fn run(globals: &Globals, args: Args) -> anyhow::Result<ExitCode> {
    let Args { session, call, folders } = args;
    let gate = open_gate::loaded(&globals.workspace()?.with_folders(&folders.into())?).await?;
    let mut plan = gate.compensations(&session).await?;
    plan.retain(|step| call.as_ref().is_none_or(|call| step.effect.call == *call));
    let cancel = cancel_on_signal()?;
    let mut report = UndoReport {
        is_json: globals.json,
        flags_to_repeat: globals.flags_to_repeat(),
        lines: Vec::new(),
        is_complete: true,
        waits: false,
    };
    for step in plan {
        report.compensate(&gate, step, &cancel).await?;
    }
    // Files come last, since a compensation may read them, or write some itself.
    if !report.waits && !cancel.is_cancelled() {
        let by = AuditEntry {
            user: globals.user()?.to_string(),
            session: session.clone(),
            call: call.clone().unwrap_or_default(),
            ..AuditEntry::default()
        };
        report.add_files(gate.undo_files(&session, call.as_deref(), by).await?)?;
    }
    if report.lines.is_empty() {
        explain_nothing(&gate, &session, call.as_deref()).await?;
    }
    gate.close().await;
    if globals.json {
        terminal::print_json(&report.lines)?;
    }
    Ok(exit::of_status(match report {
        UndoReport { waits: true, .. } => Status::Pending,
        _ if cancel.is_cancelled() => Status::Cancelled,
        UndoReport { is_complete: true, .. } => Status::Ok,
        _ => Status::Failed,
    }))
}

async fn explain_nothing(gate: &Gate, session: &str, call: Option<&str>) -> anyhow::Result<()> {
    require_session(gate.store(), session).await?;
    if let Some(call) = call {
        return match gate.effect(session, call).await?.map(|effect| effect.parent) {
            None => Err(terminal::usage(format!("no call {call} of session {session} could have changed anything"))),
            Some(Some(outer)) => Err(terminal::usage(format!("{call} was made by the call {outer}; undo that one"))),
            Some(None) => {
                terminal::say("Nothing to undo: no change of that call is in place.");
                Ok(())
            }
        };
    }
    let has = async |state| anyhow::Ok(!gate.file_changes().of_session(session, &[state]).await?.is_empty());
    terminal::say(if has(ChangeState::Undone).await? {
        "Nothing to undo: that session's changes are already undone."
    } else if has(ChangeState::Staged).await? {
        "Nothing to undo: that session's changes are staged, and none has been applied."
    } else {
        "Nothing to undo: that session changed nothing."
    });
    Ok(())
}
