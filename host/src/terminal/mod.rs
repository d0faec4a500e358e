//! Output for people and programs. Text from a tool or a model stays text.

mod asker;
mod diff;
mod escape;
pub mod prompt;
mod signals;
mod spinner;
mod usage;

use std::{
    io,
    io::{IsTerminal, Write},
    time::Duration,
};

pub use asker::TerminalAsker;
use console::{Style, style};
pub use escape::{one_line, plain, shell_word, visible_json};
use serde::Serialize;
pub use signals::{StopSignals, cancel_on_signal};
pub use spinner::spinner;
use toolward_policy::Need;
use toolward_runtime::{Outcome, Status};
pub use usage::{UsageError, usage};

/// The component that `--read` and `--write` are for.
pub const FILE_TOOLS: &str = "files";

#[derive(Debug, thiserror::Error)]
#[error("cannot write to stdout")]
pub struct StdoutError(#[source] pub io::Error);

/// Whether a person is there to answer a question.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Writes one line to stdout. `text` is ours, or has been through [`plain`].
pub fn print(text: &str) -> Result<(), StdoutError> {
    writeln!(io::stdout().lock(), "{}", text.strip_suffix('\n').unwrap_or(text)).map_err(StdoutError)
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(print(&visible_json(&serde_json::to_string(value)?))?)
}

/// Writes one line to stderr. `text` is ours, or has been through [`plain`].
pub fn say(text: &str) {
    // With stderr closed there is nobody to tell.
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Writes one line to stderr that may quote a path, a tool or a model.
pub fn say_plain(text: &str) {
    say(&plain(text));
}

pub fn warn(text: &str) {
    say(&format!("{} {}", style("warning:").for_stderr().yellow().bold(), plain(text)));
}

pub fn error(text: &str) {
    say(&format!("{} {}", style("error:").for_stderr().red().bold(), plain(text)));
}

pub fn status_style(status: Status) -> Style {
    match status {
        Status::Ok => Style::new().green(),
        Status::Pending | Status::DryRun | Status::Cancelled => Style::new().yellow(),
        _ => Style::new().red(),
    }
}

pub fn duration(time: Duration) -> String {
    format!("{time:.1?}")
}

/// Tells the operator what the model is not told: the tool's log, and how to allow what was refused.
pub fn say_details(outcome: &Outcome) {
    say_details_with(outcome, "");
}

/// The same for a call that may wait. Its hint ends in the command that approves it, which is given these flags.
pub fn say_details_with(outcome: &Outcome, flags_to_repeat: &str) {
    let flags = if outcome.status == Status::Pending { flags_to_repeat } else { "" };
    for line in outcome.logs.iter().flat_map(|log| log.lines()) {
        say(&style(format!("  log: {}", plain(line))).for_stderr().dim().to_string());
    }
    for hint in &outcome.hints {
        format!("{hint}{flags}").lines().for_each(|line| say(&format!("  {}", plain(line))));
    }
    if outcome.missing_grants.iter().any(|(source, need)| source == FILE_TOOLS && matches!(need, Need::Files { .. })) {
        say("  Or give `--read PATH` or `--write PATH` on the command line.");
    }
}

/// Prints rows in columns, the first row being their titles. Cells are ours, or have been made plain.
pub fn print_table(rows: &[Vec<String>]) -> Result<(), StdoutError> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| console::measure_text_width(cell)).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    rows.iter().enumerate().try_for_each(|(index, row)| {
        let cells =
            row.iter().zip(&widths).map(|(cell, width)| console::pad_str(cell, *width, console::Alignment::Left, None));
        let line = cells.collect::<Vec<_>>().join("  ").trim_end().to_owned();
        print(&if index == 0 { style(line).bold().to_string() } else { line })
    })
}
