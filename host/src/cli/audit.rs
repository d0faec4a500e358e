//! `toolward audit`, `audit verify` and `audit prune`.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;
use jiff::{Timestamp, civil};
use serde_json::json;
use toolward_policy::{text::without_byte_order_mark, units::Span};
use toolward_runtime::{
    Digest, Store,
    store::audit::{AuditEntry, AuditStatus, Broken, Filter, Order, Page, Record, Verified, Verifier},
};

use super::Globals;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[arg(long)]
    tool: Option<String>,
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    #[arg(long, value_parser = known_status)]
    status: Option<String>,
    /// From this time: 2027-01-04, 2027-01-04T09:30:00Z, or 2h for two hours ago
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Timestamp>,
    /// Only the last N records
    #[arg(long, short = 'n', value_name = "N", alias = "limit")]
    last: Option<usize>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check the hash chain of the store, or of a saved `audit --json`
    Verify {
        file: Option<PathBuf>,
        /// A head hash that you saved earlier: it must still be in the chain
        #[arg(long, value_name = "HASH")]
        head: Option<Digest>,
        /// For a file that starts in the middle: the last hash of the file before it
        #[arg(long, value_name = "HASH", requires = "file")]
        after: Option<Digest>,
    },
    /// Move the oldest records from the store to a new file
    Prune {
        /// Records before this time: 2027-01-04, or 90d for ninety days ago
        #[arg(long, value_name = "TIME", value_parser = moment)]
        before: Timestamp,
        #[arg(long, value_name = "FILE")]
        archive: PathBuf,
    },
}

fn known_status(text: &str) -> Result<String, String> {
    let names: Vec<String> = AuditStatus::all().map(|status| status.to_string()).collect();
    names.iter().find(|name| *name == text).cloned().ok_or_else(|| format!("possible values: {}", names.join(", ")))
}

/// A time with no offset is in UTC, as the records are.
fn moment(text: &str) -> Result<Timestamp, String> {
    let civil = || text.parse::<civil::DateTime>().ok().and_then(|time| format!("{time}Z").parse().ok());
    let ago = || Timestamp::now().checked_sub(*text.parse::<Span>().ok()?).ok();
    text.parse()
        .ok()
        .or_else(civil)
        .or_else(ago)
        .ok_or_else(|| "write 2027-01-04, 2027-01-04T09:30:00Z or 2h".to_owned())
}

pub async fn run(globals: &Globals, args: Args) -> anyhow::Result<ExitCode> {
    let store = || anyhow::Ok(globals.workspace()?.store());
    let Args { command, tool, session, status, since, until, last } = args;
    match command {
        Some(Command::Verify { file: Some(file), head, after }) => verdict(globals, verify_file(&file, head, after)?),
        Some(Command::Verify { head, .. }) => verdict(globals, store()?.verify_audit(head).await?),
        Some(Command::Prune { before, archive }) => {
            let pruned = store()?.prune_audit(before, archive.clone(), globals.user()?.as_str()).await?;
            match pruned {
                _ if globals.json => terminal::print_json(&json!({ "pruned": pruned }))?,
                Some(last) => terminal::print(&format!(
                    "Moved the records up to {} to {}. Its last hash is {}",
                    last.seq,
                    archive.display(),
                    last.hash
                ))?,
                None => terminal::print("No record is that old.")?,
            }
            Ok(ExitCode::SUCCESS)
        }
        None => {
            let user = globals.user.as_ref().map(ToString::to_string);
            list(globals, &store()?, &Filter { user, tool, session, status, since, until }, last).await?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

pub async fn has_session(store: &Store, session: &str) -> anyhow::Result<bool> {
    let filter = Filter { session: Some(session.to_owned()), ..Filter::default() };
    Ok(!store.audit(&filter, Page { order: Order::OldestFirst, past: None, limit: 1 }).await?.is_empty())
}

async fn list(globals: &Globals, store: &Store, filter: &Filter, last: Option<usize>) -> anyhow::Result<()> {
    let (mut past, mut left) = (None, last.unwrap_or(usize::MAX));
    if let Some(count) = last {
        let mut found = 0;
        while found < count {
            let page = store.audit(filter, Page { order: Order::NewestFirst, past, limit: count - found }).await?;
            let Some(oldest) = page.last() else { break };
            (past, found) = (Some(oldest.seq), found + page.len());
        }
        past = past.map(|oldest| oldest - 1);
    }
    while left > 0 {
        let page = store.audit(filter, Page { order: Order::OldestFirst, past, limit: left.min(4096) }).await?;
        let Some(newest) = page.last() else { break };
        (past, left) = (Some(newest.seq), left - page.len());
        let mut text = String::new();
        for record in &page {
            text += &if globals.json { terminal::visible_json(&record.line) } else { in_words(record)?.into() };
            text.push('\n');
        }
        terminal::print(&text)?;
    }
    Ok(())
}

fn in_words(record: &Record) -> anyhow::Result<String> {
    let AuditEntry { user, session, tool, status, arguments, result, approvers, .. } = record.entry()?;
    let style = match status {
        AuditStatus::Ended(status) => terminal::status_style(status),
        _ => console::Style::new().dim(),
    };
    let arguments = terminal::one_line(arguments.as_deref().map_or("", |arguments| arguments.get()), 60);
    let by = if approvers.is_empty() { String::new() } else { format!(" [{}]", approvers.join(", ")) };
    let result = result.map(|text| format!(" → {}", terminal::one_line(&text, 100))).unwrap_or_default();
    let (who, tool) = (terminal::one_line(&format!("{user} {session}"), 400), terminal::one_line(&tool, 64));
    let status = style.apply_to(format!("{:<8}", status.to_string()));
    Ok(format!(
        "{:>4} {:.0} {who} {status} {tool} {arguments}{}{result}",
        record.seq,
        record.time,
        terminal::plain(&by)
    ))
}

fn verify_file(file: &Path, head: Option<Digest>, after: Option<Digest>) -> anyhow::Result<Result<Verified, Broken>> {
    let unreadable = || format!("cannot read {} as UTF-8 text", file.display());
    let mut verifier = Verifier::new(head, after);
    for line in BufReader::new(File::open(file).with_context(unreadable)?).lines() {
        match without_byte_order_mark(&line.with_context(unreadable)?).trim() {
            "" => {}
            line => {
                if let Err(broken) = verifier.push_saved(line) {
                    return Ok(Err(broken));
                }
            }
        }
    }
    Ok(verifier.finish())
}

fn verdict(globals: &Globals, checked: Result<Verified, Broken>) -> anyhow::Result<ExitCode> {
    match &checked {
        Ok(Verified { records, head }) if globals.json => {
            terminal::print_json(&json!({ "ok": true, "records": records, "seq": head.seq, "head": head.hash }))?;
        }
        Ok(Verified { records, head }) => {
            terminal::print(&format!("ok: {records} records verify. The head is {}", head.hash))?;
            terminal::say("Keep the head somewhere else: `--head HASH` then shows a cut or rewritten log.");
        }
        Err(broken) if globals.json => {
            terminal::print_json(&json!({ "ok": false, "seq": broken.seq, "problem": broken.to_string() }))?;
        }
        Err(broken) => terminal::print(&format!("broken: {broken}"))?,
    }
    Ok(if checked.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
