//! `toolward approvals`, `approve`, `deny` and `allowances`.

use std::process::ExitCode;

use serde_json::{Value, json};
use toolward_runtime::{
    Description, Store,
    changes::Changes,
    store::{Allowance, Answer, AnswerError, Approval, ApprovalState, Approver, CannotApprove},
};

use super::{Globals, exit};
use crate::terminal;

const LISTED_DIFF_LINES: usize = 40;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the calls and changes that wait for approval
    Approvals {
        /// Show only this call or question, with its whole diff
        id: Option<String>,
    },
    /// Approve waiting calls; where a rule names approvers, set TOOLWARD_TOKEN to yours
    Approve {
        /// Each is a call's id, or a question's for all of its calls
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Also allow this low-risk tool for the rest of its session
        #[arg(long)]
        for_session: bool,
    },
    /// Deny waiting calls, or take back a yes that has not been used
    Deny {
        /// Each is a call's id, or a question's for all of its calls
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// What the model is told
        #[arg(long)]
        reason: Option<String>,
    },
    /// List what has been allowed for the rest of a session
    Allowances {
        /// End these allowances instead
        #[arg(long, value_name = "ID", num_args = 1..)]
        end: Vec<String>,
    },
}

fn as_json(approval: &Approval) -> Value {
    let Approval { id, user, tool, arguments, risk, session, ask, state, approved_by, created, expires, .. } = approval;
    json!({
        "id": id, "question": approval.question(), "user": user, "tool": tool, "arguments": arguments, "risk": risk,
        "session": session, "state": state, "rule": ask.rule, "reason": ask.reason, "needs": ask.people(),
        "quorums": ask.quorums, "for_session": ask.taint_only, "approved_by": approved_by, "created": created,
        "expires": expires,
    })
}

impl Command {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let workspace = globals.workspace()?;
        let store = workspace.store();
        match self {
            Self::Approvals { id } => {
                list(globals, &store, &Changes::new(store.clone(), &workspace.dir, &workspace.home.cache), id).await
            }
            Self::Approve { ids, for_session } => answer(globals, &store, ids, Answer::Yes { for_session }).await,
            Self::Deny { ids, reason } => answer(globals, &store, ids, Answer::No { reason }).await,
            Self::Allowances { end } => allowances(globals, &store, &end).await,
        }
    }
}

async fn answer(globals: &Globals, store: &Store, ids: Vec<String>, answer: Answer) -> anyhow::Result<ExitCode> {
    let refused = |why: &str| {
        terminal::error(why);
        Ok(exit::DENIED.into())
    };
    let by = match approver(globals, store).await? {
        Ok(by) => by,
        Err(why) => return refused(why),
    };
    let is_for_session = answer == Answer::Yes { for_session: true };
    let answered = match store.answer(ids, by, answer).await {
        Ok(answered) => answered,
        Err(AnswerError::Refused(why @ CannotApprove::Unproven { .. })) => {
            return refused(&format!(
                "{why}: set TOOLWARD_TOKEN to one made by `toolward token create NAME --approver`"
            ));
        }
        Err(AnswerError::Refused(why @ CannotApprove::ForSession)) => return refused(&format!("--for-session: {why}")),
        Err(AnswerError::Refused(why)) => return refused(&why.to_string()),
        Err(error @ AnswerError::Unknown(_)) => anyhow::bail!("{error}; `toolward approvals` lists those that wait"),
        Err(error) => return Err(error.into()),
    };
    match answered.as_slice() {
        [only] if globals.json => terminal::print_json(&as_json(only))?,
        several if globals.json => terminal::print_json(&several.iter().map(as_json).collect::<Vec<_>>())?,
        _ => answered.iter().try_for_each(|approval| terminal::print(&terminal::plain(&in_words(approval))))?,
    }
    if let Some(approval) = answered.iter().find(|approval| approval.state == ApprovalState::Approved) {
        terminal::say("Resume the session, or repeat the call, to go on.");
        if is_for_session {
            terminal::say_plain(&format!("It is allowed {}; see `toolward allowances`.", approval.allowance_lasts()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The token comes from the environment alone: one in `.env` would let every user of the workspace approve.
async fn approver(globals: &Globals, store: &Store) -> anyhow::Result<Result<Approver, &'static str>> {
    let Some(secret) = std::env::var("TOOLWARD_TOKEN").ok().filter(|secret| !secret.is_empty()) else {
        return Ok(Ok(Approver::Named(globals.user()?)));
    };
    Ok(match store.authenticate(secret.trim()).await? {
        Some(token) if token.approver => Ok(Approver::Proven(token.name)),
        Some(_) => Err("TOOLWARD_TOKEN is an agent's token; make one with `toolward token create NAME --approver`"),
        None => Err("TOOLWARD_TOKEN is not a token of this workspace, or has been revoked"),
    })
}

fn in_words(approval: &Approval) -> String {
    let Approval { id, tool, user, .. } = approval;
    match approval.state {
        ApprovalState::Denied => format!("Denied {id}: {tool} for {user}."),
        ApprovalState::Pending => {
            format!("Your yes to {id} is recorded. It still waits: it needs {}.", approval.ask.people())
        }
        ApprovalState::Approved | ApprovalState::Spent => format!("Approved {id}: {tool} for {user}."),
    }
}

async fn list(globals: &Globals, store: &Store, changes: &Changes, only: Option<String>) -> anyhow::Result<ExitCode> {
    let mut pending = store.pending_approvals().await?;
    if let Some(id) = &only {
        pending.retain(|approval| approval.id == *id || approval.question() == id);
        anyhow::ensure!(!pending.is_empty(), "nothing waits as {id}; `toolward approvals` lists what does");
    }
    let diff_lines = if only.is_some() { usize::MAX } else { LISTED_DIFF_LINES };
    if globals.json {
        terminal::print_json(&pending.iter().map(as_json).collect::<Vec<_>>())?;
        return Ok(ExitCode::SUCCESS);
    }
    if pending.is_empty() {
        terminal::say("No call waits for approval.");
    }
    while let Some(id) = pending.first().map(|first| first.question().to_owned()) {
        let approvals: Vec<_> = pending.extract_if(.., |approval| approval.question() == id).collect();
        if let Some(question) = Description::read(&approvals, changes, None).await? {
            terminal::print(&format!("{}\n\n", shown(&question, &approvals, diff_lines)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn shown(question: &Description, approvals: &[Approval], diff_lines: usize) -> String {
    let mut lines = vec![console::style(&question.title).bold().to_string(), question.details()];
    if let Some(files) = &question.files {
        lines.extend(files.diff.lines().take(diff_lines).map(str::to_owned));
        let more = files.diff.lines().count().saturating_sub(diff_lines);
        lines.extend((more > 0).then(|| format!("… and {more} more lines: toolward approvals {}", question.id)));
    }
    lines.push(question.why.clone());
    for (approval, number) in approvals.iter().zip(1..) {
        let given: String = approval.approved_by.iter().map(|person| format!("; {person} said yes")).collect();
        let number = if approvals.len() > 1 { format!("{number:>3}. ") } else { String::new() };
        let (id, session) = (console::style(&approval.id).bold(), terminal::plain(&approval.session));
        let (expires, people) = (approval.expires, approval.ask.people());
        lines.push(format!("{number}{id}  session {session}, until {expires:.0}, needs {people}{given}"));
    }
    lines.extend((approvals.len() > 1).then(|| format!("To answer all of them, use the id {}", question.id)));
    lines.join("\n")
}

async fn allowances(globals: &Globals, store: &Store, end: &[String]) -> anyhow::Result<ExitCode> {
    let mut listed = if end.is_empty() { store.allowances().await? } else { Vec::new() };
    for id in end {
        let ended = store.end_allowance(id, globals.user()?).await?;
        listed.push(
            ended.ok_or_else(|| anyhow::anyhow!("there is no allowance {id}; `toolward allowances` lists them"))?,
        );
    }
    if globals.json {
        terminal::print_json(&listed)?;
    } else if listed.is_empty() {
        terminal::say("Nothing is allowed for a session.");
    } else {
        let row = |Allowance { id, user, tool, approver, lasts, .. }: &Allowance| {
            let lasts = if end.is_empty() { lasts } else { "ended" };
            [id, user.as_str(), tool, approver.as_str(), lasts].map(|cell| terminal::one_line(cell, 300)).to_vec()
        };
        let titles = ["ID", "USER", "ALLOWS", "BY", "LASTS"].map(String::from).to_vec();
        terminal::print_table(&[titles].into_iter().chain(listed.iter().map(row)).collect::<Vec<_>>())?;
    }
    Ok(ExitCode::SUCCESS)
}
