//! Asks the person at the terminal.

use std::{
    io::{self, Write},
    os::fd::AsFd,
};

use console::style;
use tokio::net::unix::pipe::Receiver;
use toolward_runtime::{
    Caller, Gate, Outcome, Request, Status,
    store::{AnswerError, Approval, Approver},
};

use crate::terminal;

/// Shows `question` on stderr and reads one line, which is empty at the end of input.
pub fn read_answer(question: &str) -> String {
    let mut line = String::new();
    // An answer that cannot be read is no answer, and no answer is a no.
    let _ = io::stderr().write_all(question.as_bytes()).and_then(|()| io::stdin().read_line(&mut line));
    line.trim().to_owned()
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}

/// The whole call and why it asks, safe to show on a terminal.
pub fn describe(approval: &Approval) -> String {
    let arguments = serde_json::from_str::<serde_json::Value>(approval.arguments.get());
    let arguments = arguments.map_or_else(|_| approval.arguments.to_string(), |value| format!("{value:#}"));
    let Approval { user, tool, risk, .. } = approval;
    let (arguments, reason) = (terminal::visible_json(&arguments), terminal::plain(&approval.ask.reason));
    // The tool and the reason come last as well, so that long arguments cannot scroll them away.
    format!("{tool} {arguments}\n{user} wants to call {tool} ({risk} risk): {reason}")
}

/// Passes a call. If it needs a yes that the person at the terminal can give, asks them and passes it again.
pub async fn call(gate: &Gate, caller: &Caller, request: Request) -> Outcome {
    if !caller.attended {
        return gate.call(caller, request).await;
    }
    let outcome = gate.call(caller, request.clone()).await;
    let Some(id) = outcome.approval.as_deref().filter(|_| outcome.status == Status::Pending) else { return outcome };
    let approval = match gate.store().approval(id).await {
        Ok(Some(approval)) if approval.ask.quorums.is_empty() => approval,
        _ => return outcome,
    };
    match request.cancel.run_until_cancelled(ask(gate, approval)).await {
        // When someone else has answered meanwhile, their answer stands.
        Some(Ok(()) | Err(AnswerError::Closed(_))) => {
            gate.call(caller, Request { approval: Some(id.into()), ..request }).await
        }
        Some(Err(error)) => {
            terminal::error(&error.to_string());
            outcome
        }
        None => {
            terminal::say("");
            outcome
        }
    }
}

async fn ask(gate: &Gate, approval: Approval) -> Result<(), AnswerError> {
    terminal::say(&format!("{} {}", style("?").for_stderr().yellow().bold(), describe(&approval)));
    let always = if approval.ask.taint_only { ", [a]lways in this session" } else { "" };
    let _ = write!(io::stderr(), "Allow it? [y]es{always}, or [N]o and any reason: ");
    // The read starts only once there is a line, so a cancelled question leaves no thread to take the next one.
    if let Ok(stdin) = io::stdin().as_fd().try_clone_to_owned().and_then(Receiver::from_owned_fd_unchecked) {
        let _ = stdin.readable().await;
    }
    let answer = tokio::task::spawn_blocking(|| read_answer("")).await.unwrap_or_default();
    let for_session = approval.ask.taint_only && matches!(answer.to_lowercase().as_str(), "a" | "always");
    let person = Approver::Named(approval.user);
    if for_session || is_yes(&answer) {
        return gate.store().approve(&approval.id, person, for_session).await.map(drop);
    }
    let (first, rest) = answer.split_once([' ', ',', ':']).unwrap_or((&answer, ""));
    let reason = if matches!(first.to_lowercase().as_str(), "n" | "no") { rest.trim() } else { &answer };
    gate.store().deny(&approval.id, person, (!reason.is_empty()).then(|| reason.to_owned())).await.map(drop)
}
