//! Shows a diff, whose text is already safe to print.

use std::process::Stdio;

use console::style;
use tokio::{io::AsyncWriteExt, process::Command};

use super::say;

/// The shell's code for a command that is not there.
const NOT_FOUND: i32 = 127;

fn coloured(line: &str) -> String {
    let (bytes, line) = (line.as_bytes(), style(line).for_stderr());
    match bytes {
        [b'd', ..] | [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => line.bold(),
        [b'+', ..] => line.green(),
        [b'-', ..] => line.red(),
        [b'@', ..] => line.cyan(),
        _ => line,
    }
    .to_string()
}

/// As much of the diff as fits `rows` rows of `columns`, and how many lines are left over.
pub fn start_of_diff(diff: &str, mut rows: usize, columns: usize) -> (String, usize) {
    let fits = |line: &&str| {
        let needed = console::measure_text_width(line).div_ceil(columns.max(1)).max(1);
        rows.checked_sub(needed).map(|left| rows = left).is_some()
    };
    let shown = Vec::from_iter(diff.lines().take_while(fits).map(|line| coloured(line) + "\n"));
    (shown.concat(), diff.lines().count() - shown.len())
}

/// Shows all of it in `$PAGER` or `less`, or else prints it.
pub async fn page_diff(diff: &str) {
    let (text, _) = start_of_diff(diff, usize::MAX, usize::MAX);
    if !matches!(page(&text).await, Ok(code) if code != Some(NOT_FOUND)) {
        say(&text);
    }
}

async fn page(text: &str) -> std::io::Result<Option<i32>> {
    let pager = std::env::var("PAGER").ok().filter(|pager| !pager.trim().is_empty()).unwrap_or("less".to_owned());
    let mut command = Command::new("sh");
    // As git sets it: pass colours, and end at once if all fits.
    command.args(["-c", &pager]).env("LESS", std::env::var_os("LESS").unwrap_or("FRX".into()));
    let mut child = command.stdin(Stdio::piped()).stdout(std::io::stderr()).stderr(Stdio::null()).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // The person may quit before the end.
        let _ = input.write_all(text.as_bytes()).await;
    }
    Ok(child.wait().await?.code())
}
