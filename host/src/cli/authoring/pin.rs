//! `toolward pin`.

use std::process::ExitCode;

use anyhow::Result;

use crate::{
    authoring::install::{
        Pins, changes,
        repin::{PinReport, PinStatus, repin},
    },
    cli::Globals,
    terminal,
    terminal::say_plain,
};

#[derive(clap::Args)]
pub struct Args {
    /// Components and servers [default: all]
    names: Vec<String>,
    /// Only show what has changed, and fail if anything is not pinned as it is now
    #[arg(long, alias = "dry-run")]
    check: bool,
}

pub async fn run(globals: &Globals, args: &Args) -> Result<ExitCode> {
    let workspace = globals.workspace()?;
    let mut pins = Pins::open(&workspace.dir)?;
    let entries = repin(&workspace, &mut pins, &args.names).await?;
    if !args.check {
        pins.save(&workspace.home)?;
    }
    show(globals, &entries, args.check)?;
    let is_wrong = |entry: &PinReport| {
        entry.status == PinStatus::Unavailable || (args.check && entry.status != PinStatus::Unchanged)
    };
    Ok(if entries.iter().any(is_wrong) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn show(globals: &Globals, entries: &[PinReport], only_checked: bool) -> Result<()> {
    if globals.json {
        return terminal::print_json(&entries);
    }
    if entries.is_empty() {
        say_plain("There is nothing to pin: no file in tools/, and no server.");
    }
    for entry in entries {
        let verdict = match (entry.status, only_checked) {
            (PinStatus::Unchanged, _) => "unchanged",
            (PinStatus::Unavailable, _) => "unavailable, and left as it was",
            (PinStatus::New, true) => "not pinned",
            (PinStatus::New, false) => "pinned",
            (PinStatus::Changed, true) => "changed since it was pinned",
            (PinStatus::Changed, false) => "changed, and pinned again",
        };
        terminal::print(&format!("{} {}: {verdict}", entry.kind, terminal::one_line(&entry.name, 200)))?;
        entry.changes.iter().try_for_each(|change| terminal::print(&format!("  {}", changes::shown(change))))?;
    }
    Ok(())
}
