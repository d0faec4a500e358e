//! `toolward approvals`, `approve` and `deny`.

use std::process::ExitCode;

use serde_json::{Value, json};
use toolward_runtime::{
    Store,
    store::{AnswerError, Approval, ApprovalState, Approver},
};

use super::{Globals, exit};
use crate::{terminal, terminal::prompt};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the calls that wait for approval
    Approvals,
    /// Approve a waiting call; where a rule names approvers, set TOOLWARD_TOKEN to yours
    Approve {
        id: String,
        /// Also allow this low-risk tool for the rest of its session
        #[arg(long)]
        for_session: bool,
    },
    /// Deny a waiting call
    Deny {
        id: String,
        /// What the model is told
        #[arg(long)]
        reason: Option<String>,
    },
}

pub fn as_json(approval: &Approval) -> Value {
    let Approval { id, user, tool, arguments, risk, session, ask, state, approved_by, created, expires, .. } = approval;
    json!({
        "id": id, "user": user, "tool": tool, "arguments": arguments, "risk": risk, "session": session,
        "state": state, "rule": ask.rule, "reason": ask.reason, "needs": ask.people(), "quorums": ask.quorums,
        "for_session": ask.taint_only, "approved_by": approved_by, "created": created, "expires": expires,
    })
}

impl Command {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let store = globals.workspace()?.store();
        let answered = match self {
            Self::Approvals => return list(globals, &store).await.map(|()| ExitCode::SUCCESS),
            Self::Approve { id, for_session } => {
                async { store.approve(&id, approver(globals, &store).await?, for_session).await }.await
            }
            Self::Deny { id, reason } => {
                async { store.deny(&id, approver(globals, &store).await?, reason).await }.await
            }
        };
        match answered {
            Ok(approval) if globals.json => terminal::print_json(&as_json(&approval))?,
            Ok(approval) => terminal::print(&in_words(&approval))?,
            Err(AnswerError::Refused(why)) => {
                terminal::error(&why);
                return Ok(exit::DENIED.into());
            }
            Err(error) => return Err(error.into()),
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The token comes from the environment alone: one in `.env` would let every user of the workspace approve.
async fn approver(globals: &Globals, store: &Store) -> Result<Approver, AnswerError> {
    let Some(secret) = std::env::var("TOOLWARD_TOKEN").ok().filter(|secret| !secret.is_empty()) else {
        return globals.user().map(Approver::Named).map_err(|error| AnswerError::Refused(error.to_string()));
    };
    let why = match store.authenticate(secret.trim()).await? {
        Some(token) if token.approver => return Ok(Approver::Proven(token.name)),
        Some(_) => "TOOLWARD_TOKEN is an agent's token; make one with `toolward token create NAME --approver`",
        None => "TOOLWARD_TOKEN is not a token of this workspace, or has been revoked",
    };
    Err(AnswerError::Refused(why.to_owned()))
}

fn in_words(approval: &Approval) -> String {
    let Approval { id, tool, user, .. } = approval;
    match approval.state {
        ApprovalState::Denied => format!("Denied {id}: {tool} for {user}."),
        ApprovalState::Pending => {
            format!("Your yes to {id} is recorded. It still waits: it needs {}.", approval.ask.people())
        }
        _ => format!("Approved {id}: {tool} for {user}. Resume the session, or repeat the call, to run it."),
    }
}

async fn list(globals: &Globals, store: &Store) -> anyhow::Result<()> {
    let pending = store.pending_approvals().await?;
    if globals.json {
        return terminal::print_json(&pending.iter().map(as_json).collect::<Vec<_>>());
    }
    if pending.is_empty() {
        terminal::say("No call waits for approval.");
    }
    for approval in pending {
        let given: String = approval.approved_by.iter().map(|person| format!("; {person} said yes")).collect();
        let (id, session, people) =
            (console::style(&approval.id).bold(), terminal::plain(&approval.session), approval.ask.people());
        let heading = format!("{id}  session {session}, until {:.0}, needs {people}{given}", approval.expires);
        terminal::print(&format!("{heading}\n{}\n\n", prompt::describe(&approval)))?;
    }
    Ok(())
}
