//! Runs a compiler or an installer behind a spinner.

use std::{
    io::{self, BufRead, BufReader},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail};

use crate::{terminal, terminal::spinner};

/// Returns what the program printed. If it fails, that is the error.
pub fn run(doing: &str, command: &mut Command) -> Result<String> {
    let bar = spinner(doing);
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).env("NO_COLOR", "1");
    let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    // The pipe ends only when our own copies of it are closed.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut printed = Vec::new();
    for line in BufReader::new(reader).split(b'\n') {
        let line = console::strip_ansi_codes(&String::from_utf8_lossy(&line?)).into_owned();
        if is_for_people(&line) {
            bar.set_message(terminal::one_line(&line, 100));
        }
        printed.push(line);
    }
    if !child.wait()?.success() {
        printed.retain(|line| is_for_people(line));
        bail!("{doing} failed:\n{}", printed.join("\n").trim());
    }
    Ok(printed.join("\n"))
}

/// Leaves out cargo's JSON, and Node's stack through jco's own code.
fn is_for_people(line: &str) -> bool {
    let is_stack = line.starts_with("    at ") && (line.contains("node_modules") || line.contains("node:"));
    !line.starts_with("{\"reason\":") && !is_stack
}
