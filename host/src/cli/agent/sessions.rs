//! `toolward sessions`.

use std::process::ExitCode;

use anyhow::Result;
use console::style;
use jiff::tz::TimeZone;
use toolward_runtime::{Store, store::Headline};

use crate::{
    agent::{model::ModelCall, session, transcript::TranscriptEntry},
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
    let store = globals.workspace()?.store();
    match &args.session {
        Some(id) => show(&store, id, globals.json).await?,
        None => {
            list(&store.headlines(globals.user.as_ref().map(ToString::to_string), args.limit).await?, globals.json)?
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn list(headlines: &[Headline], json: bool) -> Result<()> {
    if json {
        return terminal::print_json(&headlines);
    }
    if headlines.is_empty() {
        terminal::say("There are no sessions yet. `toolward run` and `toolward chat` start them.");
        return Ok(());
    }
    let zone = TimeZone::system();
    let row = |Headline { session, user, time, status, task }: &Headline| {
        let time = zone.to_datetime(*time).strftime("%F %R").to_string();
        [session, user, &time, status, task].map(|cell| terminal::one_line(cell, 60)).to_vec()
    };
    let titles = ["SESSION", "USER", "TIME", "STATUS", "TASK"].map(String::from).to_vec();
    Ok(terminal::print_table(&[titles].into_iter().chain(headlines.iter().map(row)).collect::<Vec<_>>())?)
}

async fn show(store: &Store, id: &str, json: bool) -> Result<()> {
    session::find(store, id).await?;
    let mut entries: Vec<_> = session::read(store, id).await?.into_iter().map(|line| line.entry).collect();
    for entry in &mut entries {
        if let TranscriptEntry::Reply(reply) = entry {
            reply.native = None;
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
