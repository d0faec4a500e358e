//! The words for how a task ended, and the commands that take it further.

use std::{collections::BTreeMap, process::ExitCode};

use indicatif::HumanCount;
use toolward_runtime::Caller;

use super::screen::Screen;
use crate::{
    agent::{budget::BudgetKind, report::TaskReport, totals::CallCounts, transcript::RunStatus},
    cli::exit,
    terminal,
};

const LIST_WIDTH: usize = 2000;

pub fn show(report: &TaskReport, screen: &Screen, json: bool) -> anyhow::Result<()> {
    match &report.answer {
        _ if json => terminal::print_json(report)?,
        Some(answer) => screen.answer(answer)?,
        None => {}
    }
    if let Some(reason) = &report.reason {
        terminal::say(&format!("{}: {}", report.status, terminal::plain(reason)));
        say_list("done", &tools_counted(report, |counts| counts.ok));
        say_list("did not succeed", &tools_counted(report, |counts| counts.not_ok));
        say_list("not run", &report.not_run);
    } else if !report.denied.is_empty() {
        let mut counts = BTreeMap::<_, u64>::new();
        report.denied.iter().for_each(|call| *counts.entry(&call.tool).or_default() += 1);
        terminal::say("done, but not every call was allowed");
        say_list("denied", &counts.iter().map(|(tool, count)| format!("{tool} ×{count}")).collect::<Vec<_>>());
    }
    say_changes(report, screen);
    if report.steps > 0 {
        screen.aside(&summary(report));
    }
    Ok(())
}

fn say_changes(report: &TaskReport, screen: &Screen) {
    let session = format!("{}{}", report.session.as_deref().unwrap_or_default(), screen.flags_to_repeat);
    if let Some(why) = &report.not_applied {
        terminal::say_plain(&format!("Note that {why}.\nTo see them: toolward changes {session} --state discarded"));
    }
    if report.applied > 0 {
        let files = counted(report.applied as u64, "file");
        terminal::say_plain(&format!("Changed {files}. To take that back: toolward undo {session}"));
    }
    if let [approval] = report.approvals.as_slice()
        && report.staged > 0
        && report.not_run.is_empty()
    {
        let flags = &screen.flags_to_repeat;
        terminal::say_plain(&format!(
            "Changes to {} are staged, and not on disk. To see them: toolward approvals {approval}{flags}\n\
             To approve them: toolward approve {approval}{flags}",
            counted(report.staged as u64, "file")
        ));
    } else if report.staged > 0 {
        terminal::say_plain(&format!(
            "Changes to {} are staged, and not on disk. To see them: toolward changes {session}\n\
             Add --apply to apply them as they are, or --discard.",
            counted(report.staged as u64, "file")
        ));
    }
}

fn tools_counted(report: &TaskReport, count: fn(&CallCounts) -> u64) -> Vec<String> {
    let used = report.calls.iter().filter(|(_, counts)| count(counts) > 0);
    used.map(|(tool, counts)| format!("{tool} ×{}", count(counts))).collect()
}

fn say_list(title: &str, tools: &[String]) {
    if !tools.is_empty() {
        terminal::say(&format!("  {title}: {}", terminal::one_line(&tools.join(", "), LIST_WIDTH)));
    }
}

fn summary(report: &TaskReport) -> String {
    let calls = report.calls.values().map(|counts| counts.ok + counts.not_ok).sum();
    let counts = [(report.steps, "step"), (calls, "call"), (report.denied.len() as u64, "denial")];
    let mut parts = vec![report.status.to_string()];
    parts.extend(counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)));
    parts.extend((report.tokens > 0).then(|| tokens(report.tokens, report.cached_tokens)));
    parts.join(" · ")
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

pub fn tokens(charged: u64, cached: u64) -> String {
    match cached {
        0 => counted(charged, "token"),
        _ => format!("{}, with {} cached ones at their cost", counted(charged, "token"), HumanCount(cached)),
    }
}

/// A person at the terminal has seen each denial. A script that ran the job has only this code to go by.
pub fn exit_code(report: &TaskReport, caller: &Caller) -> ExitCode {
    let has_spent_denials = report.spent_budget.is_some_and(|spent| spent.limit.kind == BudgetKind::Denials);
    match report.status {
        RunStatus::Done if report.not_applied.is_some() => exit::DENIED.into(),
        RunStatus::Done if !caller.attended && !report.denied.is_empty() => exit::DENIED.into(),
        // Here the denials are the expected end of a job, and no sign of a runaway.
        RunStatus::Budget if has_spent_denials && caller.scope.deny_asks => exit::DENIED.into(),
        RunStatus::Done => ExitCode::SUCCESS,
        RunStatus::Pending => exit::PENDING.into(),
        RunStatus::Budget | RunStatus::Failed => ExitCode::FAILURE,
    }
}
