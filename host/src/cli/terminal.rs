//! Output for people and programs. Text from a tool or a model stays text.

use std::{
    borrow::Cow,
    fmt::Write as _,
    io::{self, IsTerminal, Write},
    time::Duration,
};

use console::{Style, style};
use serde::Serialize;
use toolward_runtime::{Outcome, Status};

#[derive(Debug, thiserror::Error)]
#[error("cannot write to stdout")]
pub struct StdoutError(#[source] pub io::Error);

/// Whether a person is there to answer a question.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Characters that command a terminal, or reorder the text round them.
fn is_active(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Characters that take no room, in which a message could be hidden from an approver.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200d}')
        || matches!(c, '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}')
        || matches!(c, '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e0fff}')
}

/// Writes each `unsafe_char` as JSON would escape it. `\r\n` is only a line's end, and stays.
fn escape(text: &str, unsafe_char: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&unsafe_char) {
        return text.into();
    }
    let (mut escaped, mut chars) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(c) = chars.next() {
        if !unsafe_char(c) || (c == '\r' && chars.peek() == Some(&'\n')) {
            escaped.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _ = write!(escaped, "\\u{unit:04x}");
        }
    }
    escaped.into()
}

/// Untrusted text with its control and bidirectional characters made visible. Lines and tabs stay.
pub fn plain(text: &str) -> Cow<'_, str> {
    escape(text, is_active)
}

/// The same JSON value, with every character that could hide or mislead written as an escape.
pub fn visible_json(json: &str) -> Cow<'_, str> {
    escape(json, |c| c >= '\x7f' && (is_active(c) || is_invisible(c)))
}

/// Untrusted text on one line, of at most `width` characters.
pub fn one_line(text: &str, width: usize) -> String {
    let mut chars = text.trim().chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    let start: String = chars.by_ref().take(width).collect();
    format!("{}{}", plain(&start), if chars.next().is_some() { "…" } else { "" })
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
    for line in outcome.logs.iter().flat_map(|log| log.lines()) {
        say(&style(format!("  log: {}", plain(line))).for_stderr().dim().to_string());
    }
    for line in outcome.hints.iter().flat_map(|hint| hint.lines()) {
        say(&format!("  {}", plain(line)));
    }
    if outcome.hints.iter().any(|hint| hint.contains("[components.files]")) {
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
