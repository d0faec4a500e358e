//! `toolward audit`, `audit verify` and `audit prune`.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;
use jiff::Timestamp;
use serde_json::json;
use toolward_policy::text::without_byte_order_mark;
use toolward_runtime::{
    Digest, Store,
    changes::Changes,
    store::{
        Prune, Pruned,
        audit::{AuditEntry, AuditStatus, Broken, Filter, Order, Page, Record, Verified, Verifier},
    },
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
    /// Only what this person answered, and the calls that ran on their yes
    #[arg(long, value_name = "NAME")]
    approver: Option<String>,
    /// From this time: 2027-01-04, 2027-01-04T09:30:00Z, or 2h for two hours ago
    #[arg(long, value_name = "TIME", value_parser = Filter::parse_time)]
    since: Option<Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = Filter::parse_time)]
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
    /// Move the oldest records to a new file, and delete the sessions, approvals and undo data of that age
    Prune {
        /// Records before this time: 2027-01-04, or 90d for ninety days ago
        #[arg(long, value_name = "TIME", value_parser = Filter::parse_time)]
        before: Timestamp,
        #[arg(long, value_name = "FILE")]
        archive: PathBuf,
        /// Prune an audit that does not verify too. What was wrong is recorded
        #[arg(long)]
        accept_damage: bool,
    },
}

fn known_status(text: &str) -> Result<String, String> {
    let names: Vec<String> = AuditStatus::all().map(|status| status.to_string()).collect();
    names.iter().find(|name| *name == text).cloned().ok_or_else(|| format!("possible values: {}", names.join(", ")))
}

pub async fn run(globals: &Globals, args: Args) -> anyhow::Result<ExitCode> {
    let store = || anyhow::Ok(globals.workspace()?.store());
    let Args { command, tool, session, status, approver, since, until, last } = args;
    match command {
        Some(Command::Verify { file: Some(file), head, after }) => verdict(globals, verify_file(&file, head, after)?),
        Some(Command::Verify { head, .. }) => verdict(globals, store()?.verify_audit(head).await?),
        Some(Command::Prune { before, archive, accept_damage }) => {
            prune(globals, Prune { before, archive, by: globals.user()?, accepts_damage: accept_damage }).await?;
            Ok(ExitCode::SUCCESS)
        }
        None => {
            let user = globals.user.as_ref().map(ToString::to_string);
            let filter = Filter { user, tool, session, status, approver, approval: None, since, until };
            list(globals, &store()?, &filter, last).await?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

async fn prune(globals: &Globals, prune: Prune) -> anyhow::Result<()> {
    let archive = prune.archive.clone();
    let before = prune.before;
    let workspace = globals.workspace()?;
    let pruned = workspace.store().prune(prune).await.map_err(|error| match error.downcast::<Broken>() {
        Ok(broken) => anyhow::anyhow!(
            "nothing was pruned, because the audit does not verify: {broken}. To archive it as it is, add --accept-damage"
        ),
        Err(other) => other,
    })?;
    Changes::new(workspace.store(), &workspace.dir, &workspace.home.cache).prune(before).await?;
    if globals.json {
        return terminal::print_json(&pruned);
    }
    let Pruned { last_record, sessions, approvals } = pruned;
    terminal::print(&match last_record {
        Some(last) => {
            format!("Moved the records up to {} to {}. Its last hash is {}", last.seq, archive.display(), last.hash)
        }
        None => "No record is that old.".to_owned(),
    })?;
    if sessions + approvals > 0 {
        terminal::print(&format!(
            "Deleted what was kept to resume or undo sessions ({sessions}), and closed approvals ({approvals})."
        ))?;
    }
    Ok(())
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
            text +=
                &if globals.json { terminal::visible_json(&record.as_json()).into_owned() } else { in_words(record) };
            text.push('\n');
        }
        terminal::print(&text)?;
    }
    Ok(())
}

fn in_words(record: &Record) -> String {
    let Ok(AuditEntry { user, session, tool, status, arguments, result, approvers, .. }) = record.entry() else {
        return format!("{:>4} is damaged: {}", record.seq, terminal::one_line(&record.line, 100));
    };
    let style = match status {
        AuditStatus::Ended(status) => terminal::status_style(status),
        _ => console::Style::new().dim(),
    };
    let arguments = terminal::one_line(arguments.as_deref().map_or("", |arguments| arguments.get()), 60);
    let by = if approvers.is_empty() { String::new() } else { format!(" [{}]", approvers.join(", ")) };
    let result = result.map(|text| format!(" → {}", terminal::one_line(&text, 100))).unwrap_or_default();
    let (who, tool) = (terminal::one_line(&format!("{user} {session}"), 400), terminal::one_line(&tool, 64));
    let status = style.apply_to(format!("{:<8}", status.to_string()));
    format!("{:>4} {:.0} {who} {status} {tool} {arguments}{}{result}", record.seq, record.time, terminal::plain(&by))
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
        Ok(Verified { records: 0, .. }) => terminal::print("ok, but empty: there are 0 records to verify")?,
        Ok(Verified { records, head }) => {
            terminal::print(&format!("ok: {records} records verify. The head is {}", head.hash))?;
            terminal::say("Keep the head somewhere else: `--head HASH` then shows a cut or rewritten log.");
        }
        Err(broken) if globals.json => {
            terminal::print_json(&json!({ "ok": false, "seq": broken.seq, "problem": broken.to_string() }))?;
        }
        Err(broken) => {
            terminal::print(&format!("broken: {broken}"))?;
            terminal::say("If this is an archive that follows another, give that one's last hash with --after.");
        }
    }
    Ok(if checked.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
