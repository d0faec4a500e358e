//! `toolward sessions`.

use std::process::ExitCode;

use anyhow::Result;
use console::style;
use jiff::tz::TimeZone;
use serde::Serialize;
use toolward_runtime::{
    Store,
    changes::{ChangeState, Changes},
    store::{Headline, UnsuccessfulCalls},
};

use crate::{
    agent::{
        model::ModelCall,
        session,
        transcript::{TranscriptEntry, TranscriptLine},
    },
    cli::Globals,
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// Show this session's transcript
    session: Option<String>,
    /// List at most this many, newest first
    #[arg(long, value_name = "COUNT", default_value_t = 50, conflicts_with = "session")]
    limit: u32,
}

pub async fn run(globals: &Globals, args: Args) -> Result<ExitCode> {
    let workspace = globals.workspace()?;
    let store = workspace.store();
    match &args.session {
        Some(id) => show(&store, id, globals.json).await?,
        None => {
            let changes = Changes::new(store.clone(), &workspace.dir, &workspace.home.cache);
            let mut listed = Vec::new();
            for headline in store.headlines(globals.user.as_ref().map(ToString::to_string), args.limit).await? {
                listed.push(ListedSession::of(&store, &changes, headline).await);
            }
            list(&listed, globals.json)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(Serialize)]
struct ListedSession {
    #[serde(flatten)]
    headline: Headline,
    /// Those that are applied and not undone. `None` if the record of them is damaged.
    changed_files: Option<u64>,
}

impl ListedSession {
    async fn of(store: &Store, changes: &Changes, mut headline: Headline) -> Self {
        // One damaged session must not hide the others.
        if headline.unsuccessful.is_none() {
            headline.unsuccessful = session::read(store, &headline.session).await.ok().map(count_unsuccessful);
        }
        let applied = changes.of_session(&headline.session, &[ChangeState::Applied]).await;
        Self { headline, changed_files: applied.ok().map(|set| set.changed_paths().len() as u64) }
    }

    fn cells(&self) -> Vec<String> {
        let Headline { session, user, time, status, task, unsuccessful } = &self.headline;
        let time = TimeZone::system().to_datetime(*time).strftime("%F %R").to_string();
        let counts =
            [unsuccessful.map(|calls| calls.denials), unsuccessful.map(|calls| calls.failures), self.changed_files];
        let [denials, failures, files] = counts.map(|count| count.map_or("?".to_owned(), |count| count.to_string()));
        [session, user, &time, status, &denials, &failures, &files, task]
            .map(|cell| terminal::one_line(cell, 60))
            .to_vec()
    }
}

fn count_unsuccessful(lines: Vec<TranscriptLine>) -> UnsuccessfulCalls {
    let mut counts = UnsuccessfulCalls::default();
    for line in lines {
        if let TranscriptEntry::Result(result) = line.entry {
            result.count_in(&mut counts);
        }
    }
    counts
}

fn list(sessions: &[ListedSession], json: bool) -> Result<()> {
    if json {
        return terminal::print_json(&sessions);
    }
    if sessions.is_empty() {
        terminal::say("There are no sessions yet. `toolward run` and `toolward chat` start them.");
        return Ok(());
    }
    let titles = ["SESSION", "USER", "TIME", "STATUS", "DENIED", "FAILED", "FILES", "TASK"].map(String::from).to_vec();
    let rows = [titles].into_iter().chain(sessions.iter().map(ListedSession::cells));
    Ok(terminal::print_table(&rows.collect::<Vec<_>>())?)
}

async fn show(store: &Store, id: &str, json: bool) -> Result<()> {
    session::find(store, id).await?;
    let mut entries: Vec<_> = session::read(store, id).await?.into_iter().map(|line| line.entry).collect();
    for entry in &mut entries {
        match entry {
            TranscriptEntry::Reply(reply) => reply.native = None,
            TranscriptEntry::Result(result) => result.images.clear(),
            _ => {}
        }
    }
    if json {
        return terminal::print_json(&entries);
    }
    // Further lines are indented, so that no text can pose as an entry.
    let print = |who: &str, text: &str| {
        let text = terminal::plain(text.trim_end()).replace('\n', "\n    ");
        terminal::print(&format!("{} {text}", style(format!("{}:", terminal::one_line(who, 100))).bold()))
    };
    let mut calls: &[ModelCall] = &[];
    for entry in &entries {
        match entry {
            TranscriptEntry::Settings(settings) => print("using", settings.model.as_deref().unwrap_or_default())?,
            TranscriptEntry::Task { text } => print("task", text)?,
            TranscriptEntry::Note { text } => print("note", text)?,
            TranscriptEntry::Settled { applied, not_applied } => {
                print("changes", &not_applied.clone().unwrap_or_else(|| format!("{applied} applied")))?;
            }
            TranscriptEntry::Reply(reply) => {
                if !reply.text.trim().is_empty() {
                    print("model", &reply.text)?;
                }
                calls = &reply.calls;
                calls.iter().try_for_each(|call| print(&format!("call {}", call.tool), &call.arguments.to_string()))?;
            }
            TranscriptEntry::Result(result) => {
                let tool = calls.get(result.call).map_or("", |call| &call.tool);
                print(&format!("result of {tool} ({})", result.status), &result.text)?;
            }
            TranscriptEntry::BudgetRaised(limit) => print("budget", &limit.to_string())?,
            TranscriptEntry::End { status, reason: Some(reason) } => print("end", &format!("{status}: {reason}"))?,
            TranscriptEntry::End { status, reason: None } => print("end", &status.to_string())?,
        }
    }
    Ok(())
}
